// Package sparkconnect runs SQL on a Spark Connect server that reaches the lake. Builds, views and the spark source share it.
//
// Invariants:
//   - A session's first error ends it. Later statements do nothing, and Close returns that error.
//   - A session is released when it is closed, so that nothing goes on running.
//   - No error has the server's token, or the statement.
package sparkconnect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/apache/spark-connect-go/spark/client/channel"
)

// Server is a Spark Connect server.
type Server struct {
	// Lake is the lake's root, as Spark names it.
	Lake    string
	address *channel.BaseBuilder
}

// Parse checks the sc:// address of a server that is to be given no file of the lake. It does not connect.
func Parse(address string) (*Server, error) {
	parsed, err := channel.NewBuilder(address)
	// The library's error may quote a token, and it takes any parameter for a header.
	if err != nil || (len(parsed.Headers()) > 0 && !maps.Equal(parsed.Headers(), map[string]string{"use_ssl": "true"})) {
		return nil, errors.New("give sc://HOST:PORT, or sc://HOST:PORT/;use_ssl=true;token=TOKEN")
	}
	if strings.Contains(address, ";token=") && parsed.Token() == "" {
		return nil, errors.New("the client library cannot send a token that is empty or has an equals sign; give the server another")
	}
	return &Server{address: parsed}, nil
}

// Open checks the server's address and the lake's. It does not connect.
func Open(address, lake string) (*Server, error) {
	server, err := Parse(address)
	if err != nil {
		return nil, fmt.Errorf("--spark: %w", err)
	}
	root, err := url.Parse(lake)
	if err != nil || root.Scheme != "hdfs" {
		return nil, errors.New("--spark needs a lake that Spark can read; give --lake hdfs://…")
	}
	if strings.ContainsAny(root.Path, `{}[]*?\`) {
		return nil, fmt.Errorf("--spark: Spark would read the lake's folder %s as a pattern; choose one without {}[]*?\\", root.Path)
	}
	server.Lake = "hdfs://" + root.Host + strings.TrimSuffix(root.Path, "/")
	return server, nil
}

// Address is the server's, without any token.
func (e *Server) Address() string {
	return net.JoinHostPort(e.address.Host(), strconv.Itoa(e.address.Port()))
}

// Try has Spark read a file of the lake.
func (e *Server) Try(ctx context.Context, name string) error {
	s := e.Connect(ctx)
	s.Run("CREATE TEMPORARY VIEW probe USING binaryFile OPTIONS (path " + Quote(e.Lake+"/"+name) + ")")
	s.Collect("SELECT length(content) FROM probe", new([]any))
	return s.Close()
}

// Quote makes a text a literal.
func Quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// QuoteName makes a text a name.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
