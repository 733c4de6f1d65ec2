package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// FreeAddress returns a loopback address that nothing listens on, and that stays the test's own while its server is down.
// The port lies below those that the kernel hands out, and other tests find its UDP twin taken.
func FreeAddress(tb testing.TB) (address string) {
	tb.Helper()
	const lowest, ephemeral = 20000, 32768
	var config net.ListenConfig
	Eventually(tb, func() error {
		address = fmt.Sprint("127.0.0.1:", lowest+rand.IntN(ephemeral-lowest))
		twin, err := config.ListenPacket(tb.Context(), "udp", address)
		if err != nil {
			return err
		}
		tb.Cleanup(func() { _ = twin.Close() })
		listener, err := config.Listen(tb.Context(), "tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return address
}
