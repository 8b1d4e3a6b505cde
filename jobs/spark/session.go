// Package spark has a Spark cluster do work that outgrows a node: gathering the rows of a build, and evaluating a view.
//
// Invariants:
//
//  1. In a build, Spark only joins and counts. A node chooses the keys and their root rows before it, and nodes
//     sort and render what it found, so no byte of a document depends on it.
//  2. Spark reads a table as a node does: the newest run wins each key, and a missing file is an error.
//  3. It writes only below the work folder that it is given.
//  4. Each call has a session of its own, which is released at the end so that nothing goes on running.
package spark

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/apache/spark-connect-go/spark/client/channel"
	"github.com/apache/spark-connect-go/spark/sql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"
)

const releaseTimeout = 5 * time.Second

// Engine is a Spark Connect server that reaches the lake.
type Engine struct {
	server *channel.BaseBuilder
	lake   string
}

// Open checks the server's sc:// address and the lake's. It does not connect.
func Open(address, lake string) (*Engine, error) {
	server, err := channel.NewBuilder(address)
	// The library's error may quote a token, and it takes any parameter for a header.
	if err != nil || (len(server.Headers()) > 0 && !maps.Equal(server.Headers(), map[string]string{"use_ssl": "true"})) {
		return nil, errors.New("--spark: give sc://HOST:PORT, or sc://HOST:PORT/;use_ssl=true;token=TOKEN")
	}
	if strings.Contains(address, ";token=") && server.Token() == "" {
		return nil, errors.New("--spark: the client library cannot send a token that is empty or has an equals sign; give the server another")
	}
	root, err := url.Parse(lake)
	if err != nil || root.Scheme != "hdfs" {
		return nil, errors.New("--spark needs a lake that Spark can read; give --lake hdfs://…")
	}
	if strings.ContainsAny(root.Path, `{}[]*?\`) {
		return nil, fmt.Errorf("--spark: Spark would read the lake's folder %s as a pattern; choose one without {}[]*?\\", root.Path)
	}
	return &Engine{server, "hdfs://" + root.Host + strings.TrimSuffix(root.Path, "/")}, nil
}

// Address is the server's, without any token.
func (e *Engine) Address() string {
	return net.JoinHostPort(e.server.Host(), strconv.Itoa(e.server.Port()))
}

// session runs statements in turn, and none after the first that fails.
type session struct {
	*channel.BaseBuilder
	ctx        context.Context
	connection *grpc.ClientConn
	spark      sql.SparkSession
	err        error
	// id names the session on the server. The library does not expose it, so captureID takes it from a request.
	id string
}

// Build implements channel.Builder. The library's own connection ignores use_ssl and cannot be closed.
func (s *session) Build(context.Context) (*grpc.ClientConn, error) { return s.connection, nil }

// Headers implements channel.Builder.
func (s *session) Headers() map[string]string {
	if s.Token() == "" {
		return nil
	}
	return map[string]string{"authorization": "Bearer " + s.Token()}
}

// A site's own settings must not change what a query gives.
var settings = []string{
	"spark.sql.variable.substitute=false", "spark.sql.runSQLOnFiles=true", "spark.sql.session.timeZone=UTC", "spark.sql.parser.escapedStringLiterals=false",
	"spark.sql.files.ignoreMissingFiles=false", "spark.sql.files.ignoreCorruptFiles=false", "spark.sql.files.maxRecordsPerFile=0",
	"spark.sql.parquet.datetimeRebaseModeInRead=CORRECTED", "spark.sql.parquet.binaryAsString=false", "spark.sql.parquet.compression.codec=snappy",
}

func (e *Engine) connect(ctx context.Context) *session {
	s, security := &session{BaseBuilder: e.server, ctx: ctx}, insecure.NewCredentials()
	if e.server.Token() != "" || e.server.Headers()["use_ssl"] == "true" {
		security = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	// Go's dialer probes a silent connection within minutes, where gRPC's leaves it for hours.
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	s.connection, s.err = grpc.NewClient("passthrough:///"+e.Address(),
		grpc.WithTransportCredentials(security), grpc.WithContextDialer(dial), grpc.WithUnaryInterceptor(s.captureID))
	if s.err == nil {
		s.spark, s.err = sql.NewSessionBuilder().WithChannelBuilder(s).Build(ctx)
	}
	for _, setting := range settings {
		if key, value, _ := strings.Cut(setting, "="); s.err == nil {
			s.err = s.spark.Config().Set(ctx, key, value)
		}
	}
	return s
}

// captureID intercepts each unary call, to learn the session's ID and to add the token.
func (s *session) captureID(
	ctx context.Context, method string, request, reply any, c *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if named, ok := request.(interface{ GetSessionId() string }); ok {
		s.id = named.GetSessionId()
	}
	return invoke(metadata.NewOutgoingContext(ctx, metadata.New(s.Headers())), method, request, reply, c, options...)
}

// release stops what the session still runs, which a lost connection does not. The library
// has no call for it, and does not export its message types, so they are found by name.
func (s *session) release() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), releaseTimeout)
	defer cancel()
	kind, err := protoregistry.GlobalTypes.FindMessageByName("spark.connect.ReleaseSessionRequest")
	if err != nil {
		return err
	}
	request := kind.New().Interface()
	text, _ := json.Marshal(map[string]any{"session_id": s.id, "user_context": map[string]string{"user_id": s.User()}})
	if err := protojson.Unmarshal(text, request); err != nil {
		return err
	}
	return s.connection.Invoke(ctx, "/spark.connect.SparkConnectService/ReleaseSession", request, &emptypb.Empty{})
}

func (s *session) run(statement string) (frame sql.DataFrame) {
	if s.err == nil {
		frame, s.err = s.spark.Sql(s.ctx, statement)
		// The library's message starts with the whole statement.
		if s.err != nil {
			s.err = errors.New(strings.Replace(s.err.Error(), "failed to execute sql: "+statement+": ", "", 1))
		}
	}
	return frame
}

// collect reads a query's rows into a slice of structs.
func (s *session) collect(query string, into any) {
	frame := s.run("SELECT to_json(collect_list(struct(*))) FROM (" + query + ")")
	if s.err != nil {
		return
	}
	rows, err := frame.Collect(s.ctx)
	s.err = err
	if err == nil {
		s.err = json.Unmarshal([]byte(fmt.Sprint(rows[0].At(0))), into)
	}
}

// close ends the session, and returns the first line of its first failure. The other lines are a query plan or a Java stack trace.
func (e *Engine) close(s *session) error {
	if s.connection != nil {
		_ = errors.Join(s.release(), s.connection.Close()) // at worst Spark ends the session by itself, and the sweeper removes its files
	}
	if s.err == nil {
		return nil
	}
	firstLine, _, _ := strings.Cut(s.err.Error(), "\n")
	return fmt.Errorf("the Spark server at %s: %.500s", e.Address(), strings.ReplaceAll(firstLine, "execution error: ", ""))
}

// Try has Spark read a file of the lake.
func (e *Engine) Try(ctx context.Context, name string) error {
	s := e.connect(ctx)
	s.run("CREATE TEMPORARY VIEW probe USING binaryFile OPTIONS (path " + quote(e.lake+"/"+name) + ")")
	s.collect("SELECT length(content) FROM probe", new([]any))
	return e.close(s)
}
