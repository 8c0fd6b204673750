// Command manager runs Hawser's controllers.
package main

import (
	"os"

	"github.com/hawser-cd/hawser/internal/manager"
)

func main() {
	os.Exit(manager.Main(os.Args[1:]))
}
