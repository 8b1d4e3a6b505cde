package hadoop

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"sync"
)

// With a capture, servers listen on this address of loopback, and a proxy has the one that they announce.
const behindProxy = "127.0.0.2"

// Capture has all that has passed the ports of HDFS and HBase while it was recording.
type Capture struct {
	listeners []net.Listener

	mu sync.Mutex
	// streams has each direction of each connection by itself. It is nil while nothing is recorded.
	streams map[net.Conn]*bytes.Buffer
}

// bindAddress is where servers listen.
func (c *Cluster) bindAddress() string {
	if c.Captured {
		return behindProxy
	}
	return c.Host
}

// serverPort is a free port for a server whose traffic may be captured.
func (c *Cluster) serverPort() int {
	for {
		port := c.freePort()
		if !c.Captured {
			return port
		}
		if listener, err := net.Listen("tcp4", fmt.Sprint(c.Host, ":", port)); err == nil {
			c.Capture.listeners = append(c.Capture.listeners, listener)
			go c.Capture.serve(listener, fmt.Sprint(behindProxy, ":", port))
			return port
		}
	}
}

func (c *Capture) serve(listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			_ = client.Close()
			continue
		}
		go c.relay(client, server)
		go c.relay(server, client)
	}
}

func (c *Capture) relay(from, to net.Conn) {
	_, _ = io.Copy(to, io.TeeReader(from, recorder{c, from}))
	_ = to.Close()
}

type recorder struct {
	*Capture
	from net.Conn
}

func (r recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streams == nil {
		return len(p), nil
	}
	if r.streams[r.from] == nil {
		r.streams[r.from] = &bytes.Buffer{}
	}
	return r.streams[r.from].Write(p)
}

// Record returns the traffic during a function, with one connection's direction after another.
func (c *Capture) Record(during func()) (traffic []byte) {
	c.mu.Lock()
	c.streams = map[net.Conn]*bytes.Buffer{}
	c.mu.Unlock()
	during()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, stream := range c.streams {
		traffic = append(traffic, stream.Bytes()...)
	}
	c.streams = nil
	return traffic
}

func (c *Capture) close() {
	for _, listener := range c.listeners {
		_ = listener.Close()
	}
}
