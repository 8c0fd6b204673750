package harness

import (
	"io/fs"
	"os"
)

// ExampleURL is the repository that examples and samples name. Tests and the demo put a local one in its place.
const ExampleURL = "https://github.com/hawser-cd/hawser.git"

// ExampleFiles returns the checkout's examples folder, as files for a commit.
func ExampleFiles() (map[string]string, error) {
	checkout, files := os.DirFS(Root()), map[string]string{}
	err := fs.WalkDir(checkout, "examples", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(checkout, path)
		files[path] = string(content)
		return err
	})
	return files, err
}
