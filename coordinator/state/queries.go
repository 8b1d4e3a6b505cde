package state

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
)

var noModel = &model.Model{}

// Model is the model in force. Before the first apply it is empty.
func (s *State) Model() *model.Model { return cmp.Or(s.ModelAt(s.Cluster.Model), noModel) }

// Visibility says what is PII, by the model in force and any that is being applied.
func (s *State) Visibility() access.Visibility {
	visibility := access.Visibility{Active: s.Model()}
	if proposal := s.Proposal(); proposal != nil && !proposal.Trial {
		visibility.Proposed = proposal.Model
	}
	return visibility
}

// ModelAt returns a version of the model, or nil if there is none or it has been archived.
func (s *State) ModelAt(version uint64) *model.Model {
	if stored := s.Models.Get(version); stored != nil {
		return stored.Model
	}
	return nil
}

// OnlyKey is the key in a collection of one record.
const OnlyKey = 0

// NamesThrough gives the IDs that names have had in the versions of the model up to that one.
func (s *State) NamesThrough(version uint64) model.Names {
	archived := cmp.Or(s.Names.Get(OnlyKey), &catalog.Names{})
	names := archived.Clone()
	for stored := range s.Models.All() {
		switch {
		case stored.Version <= archived.Through || stored.Version > version:
		case stored.Status == catalog.Applied:
			names.Learn(stored.Model)
		case stored.Status == catalog.Refused:
			names.Reserve(stored.Model)
		}
	}
	for stored := range s.Tables.All() {
		if stored.Expiry.Purged {
			names.Forget(stored.ID)
		}
	}
	return names
}

// AppliedSince lists the models that have been in force, from that version on, without those that have been archived.
func (s *State) AppliedSince(version uint64) []*model.Model {
	var models []*model.Model
	for stored := range s.Models.All() {
		if stored.Version >= version && stored.Status == catalog.Applied {
			models = append(models, stored.Model)
		}
	}
	return models
}

// Proposal is the model that is being applied, or nil.
func (s *State) Proposal() *catalog.ModelVersion { return s.Models.Get(s.Cluster.Proposed) }

// IsBeingAltered reports whether the model that is being applied changes how a table, or its dead letters, are read or held.
func (s *State) IsBeingAltered(table int) bool {
	return s.Cluster.Proposed != 0 && slices.Contains(s.Proposal().Diff.Altered, model.DeadLettersOf(table))
}

// IsPulled reports whether a table's deliveries are pulls, each of which is compared with what the one before has left.
func (s *State) IsPulled(table int) bool {
	c := s.Model().Connector(model.ConnectorOf(table))
	return c != nil && c.Schedule != nil
}

// Slots is how many large tasks the cluster runs at once.
func (s *State) Slots() int {
	slots := 0
	for node := range s.Nodes.All() {
		if node.Works() {
			slots += node.Slots
		}
	}
	return max(1, slots)
}

// HasSpark reports whether any node has been given a Spark server.
func (s *State) HasSpark() bool { return s.Nodes.Any(func(n *catalog.Node) bool { return n.Spark }) }

// HasJob reports whether such a job is under way.
func (s *State) HasJob(kind catalog.JobKind, subject string) bool {
	return s.Jobs.Any(func(job *catalog.Job) bool { return job.Kind == kind && job.Subject == subject })
}

// JobOfKind finds the oldest job of a kind that is under way, or returns nil.
func (s *State) JobOfKind(kind catalog.JobKind) *catalog.Job {
	for job := range s.Jobs.All() {
		if job.Kind == kind {
			return job
		}
	}
	return nil
}

// RecentDeliveries lists all that have not been archived: the settled ones, and then the pending ones.
func (s *State) RecentDeliveries() []*catalog.Delivery {
	return slices.AppendSeq(slices.Collect(s.Ledger.All()), s.Pending.All())
}

// Delivery finds a delivery that has not been archived.
func (s *State) Delivery(id uint64) *catalog.Delivery {
	return cmp.Or(s.Pending.Get(id), s.Ledger.Get(id))
}

// Deliveries yields every delivery but dry runs: the state's, and then the archived ones that it lacks.
// One that has come back from the archive, to be reverted or retried, is in both, and the state's record is the one that counts.
func (s *State) Deliveries(archived iter.Seq[*catalog.Delivery]) iter.Seq[*catalog.Delivery] {
	return func(yield func(*catalog.Delivery) bool) {
		for _, d := range slices.AppendSeq(slices.Collect(s.Pending.All()), s.Ledger.All()) {
			if !d.DryRun && !yield(d) {
				return
			}
		}
		for d := range archived {
			if s.Delivery(d.ID) == nil && !yield(d) {
				return
			}
		}
	}
}

// Table returns what is held for a table, which is nothing before its first delivery.
func (s *State) Table(id int) *catalog.Table { return cmp.Or(s.Tables.Get(id), &catalog.Table{ID: id}) }

// DeadLetters lists the files of a table's dead letters.
func (s *State) DeadLetters(table int) []catalog.File {
	return s.Table(model.DeadLettersID(table)).History
}

// Unapplied counts, by table, the deliveries from sources whose rows are not yet in it.
func (s *State) Unapplied() map[int]int {
	counts := map[int]int{}
	for d := range s.Pending.All() {
		if d.Source != "" && d.Status == catalog.Accepted {
			for _, table := range d.Tables() {
				counts[table]++
			}
		}
	}
	return counts
}

// WrittenStamp is the stamp up to which the store has all versions of a document.
func (s *State) WrittenStamp(document string) uint64 {
	stamp := s.Cluster.Stamp
	for job := range s.Jobs.All() {
		if job.WritesDocuments() && job.Build.Document == document {
			stamp = min(stamp, job.Build.Stamp-1)
		}
	}
	return stamp
}

// LastSeen is the last time at which the cluster is known to have run. It is zero for a new one.
func (s *State) LastSeen() time.Time {
	last := s.Cluster.Seen
	if last.IsZero() && s.Cluster.Stamp != 0 { // version 1 of the state has only these hints
		last = time.UnixMilli(int64(s.Cluster.Stamp))
		for node := range s.Nodes.All() {
			if node.AwaySince.After(last) {
				last = node.AwaySince
			}
		}
	}
	return last
}

// SenderTableKey is a key in Rejections and Fields.
func SenderTableKey(sender string, table int) string { return fmt.Sprint(table, " ", sender) }

// QuarantineKey is a key in Quarantines.
func QuarantineKey(delivery uint64, file int) string {
	return fmt.Sprintf("%016x/%08x", delivery, file)
}

// QuarantinesOf yields a delivery's quarantines, in the order of its files.
func (s *State) QuarantinesOf(delivery uint64) iter.Seq[*catalog.Quarantine] {
	return s.Quarantines.WithPrefix(fmt.Sprintf("%016x/", delivery))
}

// TaskKey is a task's key in Tasks.
func TaskKey(job uint64, number int) string { return fmt.Sprintf("%016x/%08x", job, number) }

// PartitionKey is the key of a task's partition, which sorts after the task's own. Partition 0 is the task itself.
func PartitionKey(job uint64, number, partition int) string {
	if partition == 0 {
		return TaskKey(job, number)
	}
	return fmt.Sprintf("%s/%08x", TaskKey(job, number), partition)
}

// KeyOf is the key of a task or a partition.
func KeyOf(task *catalog.Task) string { return PartitionKey(task.Job, task.Number, task.Partition) }

// PartitionsOf yields a task's partitions in the order of their keys.
func (s *State) PartitionsOf(task *catalog.Task) iter.Seq[*catalog.Task] {
	return s.Tasks.WithPrefix(TaskKey(task.Job, task.Number) + "/")
}

// JobOfKey reads the job back from a TaskKey.
func JobOfKey(key string) uint64 {
	job, _ := strconv.ParseUint(key[:16], 16, 64)
	return job
}

// TasksOf yields a job's tasks in order. One that has no result yet may be followed by its partitions.
func (s *State) TasksOf(job uint64) iter.Seq[*catalog.Task] {
	return s.Tasks.WithPrefix(fmt.Sprintf("%016x/", job))
}

// OvertakesOf yields what has overtaken a job, in order.
func (s *State) OvertakesOf(job uint64) iter.Seq[*catalog.Overtake] {
	return s.Overtakes.WithPrefix(fmt.Sprintf("%016x/", job))
}

// StagedBy yields a sender's files that wait for a marker, in order of their names.
func (s *State) StagedBy(sender string) iter.Seq[*catalog.Staged] {
	return s.Staged.WithPrefix(sender + "/")
}

// Archive is the part of the ledger that is in the lake.
func (s *State) Archive() catalog.Current { return s.Table(catalog.LedgerTable).Current }

// ArchivedDeliveries is Archive with only the index of deliveries, for a job that must not pin the others.
func (s *State) ArchivedDeliveries() catalog.Current {
	return catalog.Current{Indexes: map[string]catalog.Runs{catalog.DeliveriesIndex: s.Archive().Indexes[catalog.DeliveriesIndex]}}
}
