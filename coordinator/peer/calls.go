package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Handle answers a call that other nodes make. Call it before Start.
func Handle[Request, Reply any](n *Network, name string, answer func(context.Context, Request) (Reply, error)) {
	n.calls.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var reply Reply
		text, err := io.ReadAll(r.Body) // to its end, or the server would not notice the caller leave
		if err == nil {
			err = json.Unmarshal(text, &request)
		}
		if err == nil {
			reply, err = answer(r.Context(), request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_ = json.NewEncoder(w).Encode(reply) // the caller sees a broken reply
	})
}

// Call asks another node. After an error, it may or may not have acted.
func (n *Network) Call(ctx context.Context, node, name string, request, reply any) error {
	text, err := json.Marshal(request)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+node+"/"+name, bytes.NewReader(text))
	if err != nil {
		return err
	}
	response, err := n.client.Do(post)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if text, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("node %s: %s", node, strings.TrimSpace(string(text)))
	}
	return json.Unmarshal(text, reply)
}

func (n *Network) newCallClient() *http.Client {
	return &http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			node, _, _ := net.SplitHostPort(address)
			return n.dial(ctx, node, callProtocol)
		},
	}}
}

func (n *Network) serveCalls() {
	server := &http.Server{
		Handler: n.calls, IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(n.Log.Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context { return n.ctx },
	}
	_ = server.Serve(callListener{n.streams[callProtocol]}) // it ends when the network does
}

// callListener hides that its connections are TLS, since net/http drops those whose ALPN name it does not know.
type callListener struct{ net.Listener }

func (l callListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return struct{ net.Conn }{conn}, err
}
