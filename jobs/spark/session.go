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

	"dossier/storage/sparkconnect"
)

// Engine is a Spark Connect server that reaches the lake.
type Engine struct{ *sparkconnect.Server }

// Open checks the server's sc:// address and the lake's. It does not connect.
func Open(address, lake string) (*Engine, error) {
	server, err := sparkconnect.Open(address, lake)
	if err != nil {
		return nil, err
	}
	return &Engine{server}, nil
}

// connect starts a session in which a site's own settings do not change what Dossier's files hold.
func (e *Engine) connect(ctx context.Context) *sparkconnect.Session {
	return e.Connect(ctx, "spark.sql.session.timeZone=UTC", "spark.sql.files.maxRecordsPerFile=0",
		"spark.sql.parquet.datetimeRebaseModeInRead=CORRECTED", "spark.sql.parquet.binaryAsString=false")
}
