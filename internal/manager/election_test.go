package manager

import (
	"io"
	"strings"
	"testing"
)

func TestReplicasWithTheSameControllersShareALease(t *testing.T) {
	for args, want := range map[string]string{
		"":                                       "hawser-manager",
		"--controllers=all,-server":              "hawser-manager",
		"--controllers=source,render":            "hawser-manager-render-source",
		"--controllers=server,render,source":     "hawser-manager-render-source",
		"--controllers=all,-source --shard=zero": "hawser-manager",
		"--controllers=server":                   "",
	} {
		o, err := parseFlags(strings.Fields("--leader-elect "+args), partNames(), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if len(o.electedParts()) > 0 {
			got = o.leaseName()
		}
		if got != want {
			t.Errorf("%q: got the Lease %q, want %q", args, got, want)
		}
	}
}
