// Package spark pulls what a site's Spark can read: Hive's tables, files, and other databases by JDBC.
//
// Spark writes a table's rows as Parquet to a work folder of the lake.
// The node reads those one file at a time, and from there on it is a pull like PostgreSQL's.
//
// Invariants:
//
//  1. A pull reads its source once. The next bound of its cursor comes from the files of that reading.
//  2. The node has read as many rows as Spark finds in the folder, or the pull fails. So a lost file never passes for deleted rows.
//  3. The folder is removed when the pull ends. If the node dies first, the sweeper removes it, since it is named for the assignment.
//  4. A password is in no statement, and no error has a value of a row.
package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/source"
	"dossier/storage/sparkconnect"
)

const removalTimeout = 10 * time.Second

// Pull reads the assignment's tables one after the other. One that fails holds no other up.
func Pull(ctx context.Context, a *source.Assignment) (err error) {
	if a.Spark == nil {
		return errors.New("the nodes have no Spark to read it with; start them with --spark sc://HOST:PORT, and a lake in HDFS")
	}
	jdbc := JDBC{User: a.Source.Spark.User, Driver: a.Source.Spark.Driver}
	if jdbc.URL, err = a.Read(a.Source.Secret); err != nil {
		return err
	}
	if jdbc.Password, err = a.Read(a.Source.Spark.Password); err != nil {
		return err
	}
	for _, t := range a.Tables {
		p := &puller{Assignment: a, catalog: Connect(ctx, a.Spark, jdbc), folder: catalog.NewFileName(catalog.WorkZone, a.Fence, "")}
		failure := p.pull(ctx, t)
		failure = cmp.Or(p.catalog.Close(), failure)
		p.removeFolder(ctx)
		if err := a.Work(ctx).Err(); err != nil {
			return err
		} else if failure != nil {
			t.Discard()
			t.Report(nil, catalog.ConnectorStatus{Error: failure.Error()})
		}
	}
	return nil
}

// puller pulls one table.
type puller struct {
	*source.Assignment
	catalog *Catalog
	folder  string
}

func (p *puller) pull(ctx context.Context, t *source.Table) error {
	startedAt := time.Now()
	r := p.catalog.Describe(cmp.Or(strings.TrimRight(t.From.Query, "; \n\r\t"), SelectAll(t.From.Object)))
	if p.catalog.Err != nil {
		return p.catalog.Err
	}
	all, err := selectionOf(&r, t.Table)
	if err != nil {
		return err
	}
	var by *cursor
	if t.From.Cursor != "" {
		if by, err = r.cursor(t.From); err != nil {
			return err
		}
	}
	var candidate string
	read := func(low string, each func([]byte)) error {
		files := p.write(all.query(by, low))
		if by != nil { // Spark may have closed the session by the time that a large table has been read
			candidate = p.candidate(by)
		}
		for _, file := range files {
			if err := p.read(ctx, file, len(all.names), each); err != nil {
				return fmt.Errorf("read what Spark has written: %w; check that it reaches the same HDFS as Dossier, and as the same user", err)
			}
		}
		return p.catalog.Err
	}
	at, err := p.Pull(ctx, t, source.Rows{Names: all.names, Read: read}, startedAt)
	if err != nil {
		return err
	}
	// Spark does not say which transactions are open, so only the overlap waits for them.
	if by != nil && at.Ripen(startedAt, t.From.Overlap) {
		at.Candidate, at.CandidateAt = candidate, time.Now()
		if at.Candidate == "" {
			at.Low = "" // it lies above all values
		}
	}
	if p.catalog.Err == nil {
		t.Report(at, catalog.ConnectorStatus{Shown: at.Shown(t.From.Cursor), CurrentAt: startedAt})
	}
	return p.catalog.Err
}

// written is the folder as a table.
func (p *puller) written() string {
	return "parquet." + sparkconnect.QuoteName(p.Spark.Lake+"/"+p.folder+"/rows")
}

// write has Spark run the query, and lists the files that have rows.
func (p *puller) write(query string) (files []writtenFile) {
	p.catalog.RunOnRows(func() {
		p.catalog.Run("INSERT OVERWRITE DIRECTORY " + sparkconnect.Quote(p.Spark.Lake+"/"+p.folder+"/rows") + " USING parquet " + query)
	})
	p.catalog.Run("SET CATALOG 'spark_catalog'") // a JDBC catalog would take the folder for one of its tables
	p.catalog.Collect("SELECT _metadata.file_name name, count(*) rows FROM "+p.written()+" GROUP BY 1", &files)
	return files
}

type writtenFile struct {
	Name string
	Rows int64
}

// read gives the first columns of a file's rows, as lines of COPY.
func (p *puller) read(ctx context.Context, file writtenFile, columns int, each func([]byte)) error {
	work, name := p.Work(ctx), p.folder+"/rows/"+file.Name
	local, err := work.Lake.Open(work.Context(), name)
	if err != nil {
		return err
	}
	defer work.Lake.Evict(name)
	defer local.Close()
	// A row that is too long becomes a dead letter later.
	rows, err := format.OpenParquet(local, catalog.Limits{Columns: math.MaxInt, LineBytes: math.MaxInt})
	var line []byte
	for count := int64(0); err == nil; count++ {
		var cells []format.Cell
		cells, _, err = rows.Next()
		switch {
		case errors.Is(err, io.EOF) && count == file.Rows:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("a file has %d rows, of which Spark counts %d", count, file.Rows)
		case err == nil:
			line = format.AppendCopy(line[:0], cells[:columns])
			each(line)
			if count%1024 == 0 {
				err = work.Err()
			}
		}
	}
	return err
}

// candidate is "" if no row that was read has a plausible value.
func (p *puller) candidate(c *cursor) string {
	for _, row := range p.catalog.Texts(fmt.Sprintf("SELECT %s FROM (SELECT max(%s) top FROM %s)", c.text, c.bound, p.written())) {
		return row[0]
	}
	return ""
}

func (p *puller) removeFolder(ctx context.Context) {
	lake := p.Work(ctx).Lake
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
	defer cancel()
	_ = lake.Remove(ctx, p.folder) // or else the sweeper does
}
