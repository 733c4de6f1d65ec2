package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// FreeAddress returns a loopback address that nothing listens on. No one else takes it while the test's server is
// down: the port lies below those that the kernel hands out, and the test keeps the same UDP port open as a lock.
func FreeAddress(tb testing.TB) (address string) {
	tb.Helper()
	const lowest, ephemeral = 20000, 32768
	var config net.ListenConfig
	Eventually(tb, func() error {
		address = fmt.Sprint("127.0.0.1:", lowest+rand.IntN(ephemeral-lowest))
		lock, err := config.ListenPacket(tb.Context(), "udp", address)
		if err != nil {
			return err
		}
		tb.Cleanup(func() { _ = lock.Close() })
		listener, err := config.Listen(tb.Context(), "tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return address
}
