package subject

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan/erasure"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/erased"
)

// places are those inside Dossier, with what a receipt counts in each.
var places = []struct {
	place   catalog.Place
	counted string
}{
	{catalog.InHistory, "rows erased"},
	{catalog.InTables, "files rewritten"},
	{catalog.InViews, "views merged"},
	{catalog.InDocuments, "old versions erased"},
	{catalog.InOriginals, "files redacted or removed"},
	{catalog.InQuarantine, "rows emptied"},
	{catalog.InDeadLetters, "events emptied"},
	{catalog.InAudit, "entries redacted"},
	{catalog.InLake, ""},
	{catalog.InStore, ""},
	{catalog.InNodes, ""},
}

// Receipt says how far a request has come. It is nil if there is no such request.
func (svc *Service) Receipt(s *state.State, id uint64) *client.Receipt {
	e, request := s.ErasureOf(id)
	if e == nil {
		return nil
	}
	r := &client.Receipt{
		ID: id, Subject: request.Subject, People: request.People, Reason: request.Reason, By: request.By, AskedAt: request.At, EndedAt: e.EndedAt,
	}
	var obstacles []catalog.Leftover
	if e.Stage == catalog.Purging {
		obstacles = slices.Concat(erasure.Obstacles(s, e), absentNodes(s))
	}
	left := slices.DeleteFunc(slices.Concat(e.Left, obstacles, svc.leftOutside(s, e)), func(l catalog.Leftover) bool {
		return l.Table != 0 && s.Table(l.Table).Expiry.Purged && !s.Cluster.Expiry.Owed
	})
	r.Places = append(r.Places, placeOf("answers", e.Stage > catalog.ErasingDocuments, "", nil))
	for _, p := range places {
		// A file that stays in use for now is removed by one more purge.
		awaitsNext := e.Blocked && (p.place == catalog.InOriginals || p.place == catalog.InLake || p.place == catalog.InNodes)
		detail := ""
		if p.counted != "" {
			detail = fmt.Sprintf("%s: %d", p.counted, e.Changed[p.place])
		}
		r.Places = append(r.Places, placeOf(p.place, e.Purged && !awaitsNext, detail, left))
	}
	for _, l := range left {
		if !slices.ContainsFunc(r.Places, func(p client.ReceiptPlace) bool { return p.Place == l.Place }) {
			r.Places = append(r.Places, placeOf(l.Place, true, "", left))
		}
	}
	isStuck := func(l catalog.Leftover) bool { return !l.BeyondReach && !l.Passing }
	switch isPurging := s.JobOfKind(catalog.PurgeJob) != nil && absentNodes(s) == nil; {
	case !slices.ContainsFunc(r.Places, func(p client.ReceiptPlace) bool { return p.Status == client.ErasureWaiting }):
		r.Status = client.ErasureDone
	case (e.Stage == catalog.Erased && !slices.ContainsFunc(left, func(l catalog.Leftover) bool { return l.Passing })) ||
		(slices.ContainsFunc(obstacles, isStuck) && !isPurging && (e.Purged || absentNodes(s) != nil)):
		r.Status = client.ErasureWaiting
	default:
		r.Status = client.ErasureRunning
	}
	return r
}

func placeOf(place catalog.Place, isPurged bool, detail string, left []catalog.Leftover) client.ReceiptPlace {
	shown := client.ReceiptPlace{Place: place, Status: client.ErasureDone}
	details := slices.DeleteFunc([]string{detail}, func(text string) bool { return text == "" })
	for _, l := range left {
		if l.Place == place && l.Detail != "" { // one without a detail only gives its place a line
			shown.Status, details = client.ErasureBeyondReach, append(details, l.Detail)
			isPurged = isPurged && l.BeyondReach
		}
	}
	if !isPurged {
		shown.Status = client.ErasureWaiting
	}
	shown.Detail = strings.Join(details, ". ")
	return shown
}

func absentNodes(s *state.State) (left []catalog.Leftover) {
	for node := range s.Nodes.All() {
		// One that was here a moment ago, or has only just started, is about to say that it is fit.
		if !node.Present() || node.Draining {
			left = append(left, catalog.Leftover{Place: catalog.InNodes, Detail: fmt.Sprintf(
				"node %s is down or drained; start it, undo the drain, or run `dossier cluster remove %[1]s` and wipe its data folder", node.ID)})
		}
	}
	return left
}

// leftOutside has the places that are not Dossier's own files.
func (svc *Service) leftOutside(s *state.State, e *catalog.Erasure) (left []catalog.Leftover) {
	if !bytes.Equal(e.KeyID, erased.KeyID(svc.Key)) {
		left = append(left, catalog.Leftover{Place: "later deliveries",
			Detail: "the cluster has new keys, so it no longer knows these people when they are sent again; erase them again"})
	}
	for _, name := range e.SentTo {
		if s.Model().Replica(name) == nil {
			left = append(left, catalog.Leftover{Place: "former replicas", BeyondReach: true,
				Detail: name + " has left the model since; unless it had been purged by then, erase them there"})
		}
	}
	for _, c := range s.Model().Connectors {
		if c.Replica != nil && s.Model().SendsSubjects(c) {
			if l := replicaLeftover(c, s.Connectors.Get(c.Name), e); !slices.Contains(left, l) {
				left = append(left, l)
			}
		}
	}
	return append(left, catalog.Leftover{Place: "copies", BeyondReach: true,
		Detail: "what was exported, downloaded or read from the feed, files from `dossier backup`, " +
			"copies or snapshots of disks, HDFS, HBase and search indexes, " +
			"older versions in a versioned bucket, and what BigQuery keeps for time travel"})
}

// replicaLeftover says what a replica that gets PII may still have. Those that are rewritten are among the erasure's obstacles until they have been.
func replicaLeftover(c *model.Connector, stored *catalog.Connector, e *catalog.Erasure) catalog.Leftover {
	left := catalog.Leftover{Place: erasure.PlaceOf(c), Passing: !stored.Paused && stored.Error == ""}
	isTold := e.Stage >= catalog.Purging && !stored.CurrentAt.Before(e.Began.At)
	switch purge := c.Replica.Purge(); {
	case purge == model.ByItsOwner && c.Replica.When != nil:
		left.Detail, left.BeyondReach = "it gets only documents that come to meet its `when`, so it is not told; have its owner erase them", true
	case purge == model.ByRewrite && e.Stage >= catalog.Purging:
	case !isTold:
		left.Detail = "it has yet to get their documents or rows without them; see `dossier replicas`"
	case purge == model.ByItsOwner:
		left.Detail, left.BeyondReach = "it has been sent their documents without them, and keeps what it was sent before; have its owner erase that", true
	}
	left.Passing = left.Passing && left.Detail != "" && !left.BeyondReach
	return left
}
