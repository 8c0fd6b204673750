// Package plugin renders sources with config management plugins.
//
// A plugin is a sidecar that runs this program as a server on a Unix socket. The manager sends
// it files and an environment, and gets back what its command printed. The manager never learns
// the command, let alone runs it.
package plugin

import (
	"time"

	"github.com/hawser-cd/hawser/internal/source"
)

// The protocol is HTTP with gob bodies, since both ends are one program.
const (
	// describePath gives a description.
	describePath = "/v1/describe"
	// runPath takes an order and then files to the end of the body, and gives an outcome.
	runPath = "/v1/run"
)

// wholeRepository in description.Reads stands for every file, and the commit with them.
const wholeRepository = "/"

// description is what the manager needs to know of a plugin.
type description struct {
	Name      string
	Discovery discovery
	// Reads holds the paths that the plugin gets besides the source's folder: from that folder,
	// or with a leading slash from the root.
	Reads       []string
	Unsupported []string
	// Digest changes with the plugin's configuration.
	Digest string
}

// order asks for the commands to be run once.
type order struct {
	// Digest is that of the description that the order was made for.
	Digest string
	// Discover asks for the find command, and not for init and generate.
	Discover  bool
	Folder    string
	Env       []string
	Timeout   time.Duration
	MaxOutput int64
}

// file is a file, or a link with its target as Data.
type file struct {
	Path string
	Mode source.Mode
	Data []byte
}

// outcome is the end of an order.
type outcome struct {
	// Output is that of the last command. A find command that fails has none.
	Output []byte
	// Failure, if set, says why there is no Output.
	Failure string
}
