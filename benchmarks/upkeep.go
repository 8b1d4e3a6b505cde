package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	server "dossier/node"
)

// upkeep measures the everyday changes whose cost must not follow the size of the book or the model.
func (r *run) upkeep() {
	r.everydayChanges()
	r.times("One row with 2,000 tables in the model, over 20", r.rowAmongTables(2000), r.rowAmongTables(20), atMost(2))
	usual, _ := r.rowAmongFiles(catalog.DefaultSizes().FileBytes)
	cut, files := r.rowAmongFiles(smallFileBytes)
	r.times(fmt.Sprintf("One row in a book cut into %s files, over the usual", humanize.Comma(int64(files))), cut, usual, atMost(1.5))
}

func (r *run) everydayChanges() {
	l := r.load(r.policies)
	defer l.close()
	alone := repeat(51, func() time.Duration { return l.crowd(1, 1) })
	r.times("Each delivery of 32 senders, over one sender's", l.crowd(32, 100), alone, atMost(0.125))
	revert := repeat(9, func() time.Duration {
		id := l.endorse(l.reserve(1))
		return timed(func() {
			must(l.Revert(ctx, id))
			expect(must(l.AwaitDelivery(ctx, id)).Status == catalog.Reverted, "delivery %d is not reverted", id)
		})
	})
	r.times("Reverting one row, over delivering it", revert, alone, atMost(10))

	const invoices = "invoice_id: bigint, policy_id: bigint,"
	files := documentsOnly()
	for i := range files {
		files[i].Text = strings.Replace(files[i].Text, invoices, invoices+" run: {type: text, optional: true},", 1)
	}
	expect(!slices.Equal(files, documentsOnly()), "the example has no table of invoices")
	r.times("Adding a column that no document shows, over the first load", timed(func() { l.apply(files) }), l.first, atMost(0.05))

	l.awaitIdle()
	l.stop() // so that no file of the store goes while it is counted
	before := bytesIn(filepath.Join(l.data, "store"))
	l.start()
	l.command("rebuild", "policy")
	l.stop()
	r.sizes("The store after a rebuild that changes nothing, over before", bytesIn(filepath.Join(l.data, "store")), before, atMost(1.05))
	l.start()
}

// reserve gives the first of some numbers that no other request has.
func (l *loaded) reserve(count int) int {
	l.requests += count
	return l.requests - count + 1
}

// endorse delivers one row, waits until it is served, and returns the delivery's ID. It may be called from many goroutines.
func (l *loaded) endorse(number int) uint64 {
	rows := fmt.Sprintf("endorsement_id,policy_id,effective_on,wording\n%d,%d,2026-07-01,New\n", int(2e12)+number, 1+number%l.policies)
	d := must(l.Deliver(ctx, []client.Upload{client.Bytes(fmt.Sprintf("endorsement-%d.csv", number), []byte(rows))}, client.DeliverOptions{}))
	expect(must(l.AwaitDelivery(ctx, d.ID)).Status == catalog.Served, "delivery %d is not served", d.ID)
	return d.ID
}

// crowd is the time for each delivery, when every sender waits for one to be served before it sends the next.
func (l *loaded) crowd(senders, each int) time.Duration {
	var all errgroup.Group
	took := timed(func() {
		for range senders {
			first := l.reserve(each)
			all.Go(func() error {
				for number := range each {
					l.endorse(first + number)
				}
				return nil
			})
		}
		check(all.Wait())
	})
	return took / time.Duration(senders*each)
}

func (r *run) rowAmongTables(tables int) time.Duration {
	text := "documents: {t0: {table: t0, key: [id]}}\ntables:\n"
	for number := range tables {
		text += fmt.Sprintf("  t%d: {key: [id], columns: {id: bigint, note: text}}\n", number)
	}
	l := &loaded{node: r.newNode([]model.File{{Name: "model.yaml", Text: text}})}
	defer l.close()
	return repeat(101, func() time.Duration {
		return timed(func() { l.send("t0", fmt.Sprintf("id,note\n%d,new\n", l.requests)) })
	})
}

// This cuts the tables of 100,000 policies into over 25,000 files.
const smallFileBytes = 16 << 10

// rowAmongFiles runs the node in this process, since the size of files is not a setting. It also counts the files of the current tables.
func (r *run) rowAmongFiles(fileBytes int64) (row time.Duration, files int) {
	config := server.DefaultConfig()
	config.Data, config.HTTP, config.Log = must(os.MkdirTemp(r.folder, "node-")), freeAddress(), slog.New(slog.DiscardHandler)
	config.Sizes.FileBytes = fileBytes
	running, stop := context.WithCancel(ctx)
	own := must(server.Open(running, config))
	var serving errgroup.Group
	serving.Go(func() error { return own.Run(running) })
	defer func() {
		stop()
		check(serving.Wait())
		check(os.RemoveAll(config.Data))
	}()

	n := &node{data: config.Data}
	n.connect(config.HTTP)
	n.apply(documentsOnly())
	l := r.loadInto(n, r.policies)
	l.awaitIdle()
	files = len(must(filepath.Glob(filepath.Join(config.Data, "lake", catalog.CurrentZone, "*", "*", "*.parquet"))))
	return repeat(101, l.row), files
}
