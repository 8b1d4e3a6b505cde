package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"dossier/client"
	"dossier/model/value"
)

type sqlCommand struct {
	Query      string    `arg:"" help:"One SELECT, or - to read it from standard input. policy is the current table, and history.policy all its rows."`
	Parameters []string  `arg:"" optional:"" sep:"none" help:"Values for $$1, $$2 and so on."`
	Format     string    `enum:"table,csv,json" default:"table" help:"table, csv, or json for an array of objects."`
	AsOf       time.Time `help:"Read tables and views as they stood at this time, such as 2026-01-31T23:59:59Z." placeholder:"TIME"`
}

// A table is aligned this many rows at a time, so that a long one streams too.
const alignedRows = 1000

func (s *sqlCommand) Run(ctx context.Context, c *client.Client) error {
	query := client.Query{Query: s.Query, AsOf: s.AsOf}
	if s.Query == "-" {
		text, err := io.ReadAll(os.Stdin)
		query.Query = string(text)
		if err != nil {
			return err
		}
	}
	for _, text := range s.Parameters {
		query.Parameters = append(query.Parameters, value.AppendString(nil, text))
	}
	if s.Format == "csv" {
		return c.SQLAsCSV(ctx, query, os.Stdout)
	}
	out := newRowPrinter(s.Format)
	var columns []client.ResultColumn
	start := func(found []client.ResultColumn) {
		columns = found
		out.start(columns)
	}
	err := c.SQL(ctx, query, start, func(cells []json.RawMessage) { out.row(columns, cells) })
	if columns == nil {
		return err
	}
	return errors.Join(err, out.end(err == nil))
}

type rowPrinter interface {
	start([]client.ResultColumn)
	row([]client.ResultColumn, []json.RawMessage)
	end(whole bool) error
}

func newRowPrinter(format string) rowPrinter {
	if format == "json" {
		return &jsonPrinter{out: bufio.NewWriter(os.Stdout)}
	}
	return &tablePrinter{}
}

type tablePrinter struct {
	grid
	rows int64
}

func (p *tablePrinter) start(columns []client.ResultColumn) {
	var names []any
	for _, c := range columns {
		names = append(names, c.Name)
	}
	p.grid = newGrid(names...)
}

func (p *tablePrinter) row(columns []client.ResultColumn, cells []json.RawMessage) {
	texts := make([]any, len(cells))
	for i, cell := range cells {
		texts[i] = columns[i].Text(cell)
		if string(cell) == "null" {
			texts[i] = "NULL"
		}
	}
	p.grid.row(texts...)
	if p.rows%alignedRows == alignedRows-1 {
		p.flush()
	}
	p.rows++
}

func (p *tablePrinter) end(whole bool) error {
	p.flush()
	if whole {
		say("(%s)", plural(p.rows, "row"))
	}
	return nil
}

type jsonPrinter struct {
	out   *bufio.Writer
	comma string
}

func (p *jsonPrinter) start([]client.ResultColumn) { _ = p.out.WriteByte('[') }

func (p *jsonPrinter) row(columns []client.ResultColumn, cells []json.RawMessage) {
	line := append(p.out.AvailableBuffer(), p.comma+"\n"...)
	for i, cell := range cells {
		line = append(append(value.AppendString(append(line, "{,"[min(i, 1)]), columns[i].Name), ':'), cell...)
	}
	p.comma = ","
	_, _ = p.out.Write(append(line, '}'))
}

func (p *jsonPrinter) end(whole bool) error {
	if whole {
		_, _ = p.out.WriteString("\n]\n")
	}
	return p.out.Flush()
}
