package sftp

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"

	"golang.org/x/crypto/ssh"
)

// disconnect is SSH_MSG_DISCONNECT, of RFC 4253, section 11.1.
type disconnect struct {
	Reason            uint32 `sshtype:"1"`
	Message, Language string
}

const tooManyConnections = 12

// refuseConnection writes its one packet by hand, since the ssh package cannot disconnect with a reason before a key exchange.
func (s *Server) refuseConnection(_ context.Context, conn net.Conn) {
	s.Log.Warn("refused an SFTP client, since the node has all the connections that it takes", "from", conn.RemoteAddr(), "most", maxConnections)
	payload := ssh.Marshal(disconnect{Reason: tooManyConnections, Message: fmt.Sprintf(
		"this node already has %d SFTP connections, which is its limit; close some that are idle, or try again later", maxConnections)})
	// A packet is its length, the padding's length, the payload, and at least 4 bytes that pad it all to a multiple of 8.
	padding := 4 + (8-(4+1+len(payload)+4)%8)%8
	text := binary.BigEndian.AppendUint32([]byte(serverVersion+"\r\n"), uint32(1+len(payload)+padding))
	text = append(append(append(text, byte(padding)), payload...), make([]byte, padding)...)
	if _, err := conn.Write(text); err == nil {
		_, _ = io.Copy(io.Discard, conn) // closing with unread bytes would send a reset, which can overtake the message
	}
}
