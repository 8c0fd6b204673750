package port

import (
	"net"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAPortIsReservedOnceThoughNothingListens(t *testing.T) {
	g := NewWithT(t)
	reserved, err := Reserve()
	g.Expect(err).NotTo(HaveOccurred())
	runtime.GC() // which closes a socket that nothing refers to
	g.Expect(reserveFrom(int(reserved.Port()) - first)).NotTo(Equal(reserved))

	for range 2 {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(reserved))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(listener.Close()).To(Succeed())
	}
}

func TestAPortInUseIsPassedOver(t *testing.T) {
	g := NewWithT(t)
	used, err := Reserve()
	g.Expect(err).NotTo(HaveOccurred())
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(used))
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = listener.Close() }()
	// Without its claim, the listener is like any other program's.
	g.Expect(claims.held[len(claims.held)-1].Close()).To(Succeed())

	g.Expect(reserveFrom(int(used.Port()) - first)).NotTo(Equal(used))
}
