//go:build appliance

package appliance

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"dossier/tests/harness"
)

// capture returns the frames that pass between the test's own hosts during a function.
func capture(t *testing.T, during func()) string {
	everything := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, int(everything))
	harness.Check(t, err)
	link := os.NewFile(uintptr(socket), "rack")
	defer link.Close()
	harness.Check(t, unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 64<<20))
	seen := make(chan string, 1)
	go func() {
		var frames strings.Builder
		for frame := make([]byte, 1<<17); ; {
			n, err := link.Read(frame)
			if err != nil {
				seen <- frames.String()
				return
			}
			frames.Write(frame[:n])
		}
	}()
	during()
	harness.Check(t, link.Close())
	return <-seen
}
