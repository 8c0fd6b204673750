package remote

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
)

// A message that differed on each attempt would be written to the status on each attempt.
func TestAFailureReadsTheSameEachTime(t *testing.T) {
	failure := func(port int) string {
		return classify(&url.Error{Op: "Get", URL: "https://example.com/?signature=" + fmt.Sprint(port), Err: &net.OpError{
			Op: "read", Net: "tcp", Err: errors.New("connection reset by peer"),
			Source: &net.TCPAddr{IP: net.IPv6loopback, Port: port}, Addr: &net.TCPAddr{IP: net.IPv6loopback, Port: 443},
		}}).Error()
	}
	if first, second := failure(40001), failure(40002); first != second || !strings.Contains(first, "443: connection reset") {
		t.Errorf("got %q, then %q", first, second)
	}
}
