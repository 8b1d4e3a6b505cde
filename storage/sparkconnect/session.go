package sparkconnect

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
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

// Session runs statements in turn, and none after the first that fails.
type Session struct {
	// Err is the first failure, with all that the server has said of it.
	Err error

	server  *Server
	ctx     context.Context
	channel sessionChannel
	spark   sql.SparkSession
	// id names the session on the server. The library does not expose it, so captureID takes it from a request.
	id string
}

// sessionChannel is a channel.Builder. The library's own connection ignores use_ssl and cannot be closed.
type sessionChannel struct {
	*channel.BaseBuilder
	connection *grpc.ClientConn
}

func (c sessionChannel) Build(context.Context) (*grpc.ClientConn, error) { return c.connection, nil }

func (c sessionChannel) Headers() map[string]string {
	if c.Token() == "" {
		return nil
	}
	return map[string]string{"authorization": "Bearer " + c.Token()}
}

// A site's own settings must not change what a statement means, or hide a file that cannot be read.
var commonSettings = []string{
	"spark.sql.variable.substitute=false", "spark.sql.runSQLOnFiles=true", "spark.sql.parser.escapedStringLiterals=false",
	"spark.sql.files.ignoreMissingFiles=false", "spark.sql.files.ignoreCorruptFiles=false", "spark.sql.parquet.compression.codec=snappy",
}

// Connect starts a session with some settings, each as KEY=VALUE. The caller must close it.
func (e *Server) Connect(ctx context.Context, settings ...string) *Session {
	s, security := &Session{server: e, ctx: ctx, channel: sessionChannel{BaseBuilder: e.address}}, insecure.NewCredentials()
	if e.address.Token() != "" || e.address.Headers()["use_ssl"] == "true" {
		security = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	// Go's dialer probes a silent connection within minutes, where gRPC's leaves it for hours.
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	s.channel.connection, s.Err = grpc.NewClient("passthrough:///"+e.Address(),
		grpc.WithTransportCredentials(security), grpc.WithContextDialer(dial), grpc.WithUnaryInterceptor(s.captureID))
	if s.Err == nil {
		s.spark, s.Err = sql.NewSessionBuilder().WithChannelBuilder(s.channel).Build(ctx)
	}
	s.Set(commonSettings...)
	s.Set(settings...)
	return s
}

// Set takes settings as KEY=VALUE. They are in no statement, so Spark's pages and logs hide those that are secret.
func (s *Session) Set(settings ...string) {
	for _, setting := range settings {
		if key, value, _ := strings.Cut(setting, "="); s.Err == nil {
			s.Err = s.spark.Config().Set(s.ctx, key, value)
		}
	}
}

// captureID intercepts each unary call, to learn the session's ID and to add the token.
func (s *Session) captureID(
	ctx context.Context, method string, request, reply any, c *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if named, ok := request.(interface{ GetSessionId() string }); ok {
		s.id = named.GetSessionId()
	}
	return invoke(metadata.NewOutgoingContext(ctx, metadata.New(s.channel.Headers())), method, request, reply, c, options...)
}

// release stops what the session still runs, which a lost connection does not. The library
// has no call for it, and does not export its message types, so they are found by name.
func (s *Session) release() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), releaseTimeout)
	defer cancel()
	kind, err := protoregistry.GlobalTypes.FindMessageByName("spark.connect.ReleaseSessionRequest")
	if err != nil {
		return err
	}
	request := kind.New().Interface()
	text, _ := json.Marshal(map[string]any{"session_id": s.id, "user_context": map[string]string{"user_id": s.channel.User()}})
	if err := protojson.Unmarshal(text, request); err != nil {
		return err
	}
	return s.channel.connection.Invoke(ctx, "/spark.connect.SparkConnectService/ReleaseSession", request, &emptypb.Empty{})
}

// Run runs a command, such as CREATE or INSERT.
func (s *Session) Run(statement string) { s.frame(statement) }

func (s *Session) frame(statement string) (frame sql.DataFrame) {
	if s.Err == nil {
		frame, s.Err = s.spark.Sql(s.ctx, statement)
		// The library's message starts with the whole statement.
		if s.Err != nil {
			s.Err = errors.New(strings.Replace(s.Err.Error(), "failed to execute sql: "+statement+": ", "", 1))
		}
	}
	return frame
}

// Texts gives the rows of a small result, such as that of SHOW or DESCRIBE. A null is "".
func (s *Session) Texts(statement string) (texts [][]string) {
	frame := s.frame(statement)
	if s.Err != nil {
		return nil
	}
	rows, err := frame.Collect(s.ctx)
	s.Err = err
	for _, row := range rows {
		line := make([]string, row.Len())
		for i, value := range row.Values() {
			if value != nil {
				line[i] = fmt.Sprint(value)
			}
		}
		texts = append(texts, line)
	}
	return texts
}

// Collect reads a query's rows into a slice of structs.
func (s *Session) Collect(query string, into any) {
	if rows := s.Texts("SELECT to_json(collect_list(struct(*))) FROM (" + query + ")"); s.Err == nil {
		s.Err = json.Unmarshal([]byte(rows[0][0]), into)
	}
}

// Close ends the session, and returns the first line of its first failure. The other lines are a query plan or a Java stack trace.
func (s *Session) Close() error {
	if s.channel.connection != nil {
		_ = errors.Join(s.release(), s.channel.connection.Close()) // at worst Spark ends the session by itself, and the sweeper removes its files
	}
	if s.Err == nil {
		return nil
	}
	firstLine, _, _ := strings.Cut(s.Err.Error(), "\n")
	return fmt.Errorf("the Spark server at %s: %.500s", s.server.Address(), strings.ReplaceAll(firstLine, "execution error: ", ""))
}
