// Command tool prints the path of each pinned program that it is given, installing it if need be.
// The name control-plane stands for the folder with etcd, kube-apiserver and kubectl.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hawser-cd/hawser/test/harness/tools"
)

func main() {
	for _, name := range os.Args[1:] {
		path, err := find(context.Background(), name)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}

func find(ctx context.Context, name string) (string, error) {
	if name == "control-plane" {
		return tools.ControlPlane(ctx)
	}
	for _, program := range tools.Programs {
		if program.Name == name {
			return program.Path(ctx)
		}
	}
	return "", fmt.Errorf("%s is not listed in test/harness/tools/programs.go", name)
}
