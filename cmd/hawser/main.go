// Command hawser is Hawser's command line.
package main

import (
	"fmt"
	"os"

	"github.com/hawser-cd/hawser/internal/version"
)

func main() {
	if len(os.Args) != 2 || os.Args[1] != "version" {
		fmt.Fprintln(os.Stderr, "Usage: hawser version")
		os.Exit(2)
	}
	fmt.Println("hawser", version.String())
}
