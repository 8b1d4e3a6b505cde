package scheduler

import (
	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// The planner cannot read manifests, so it knows how many rows a task has, but not where their keys lie. A large task therefore splits itself:
//
//  1. Its first attempt reads the manifests, and gives key ranges as its result.
//  2. Each range becomes a partition, which is scheduled like a task. It has no list of files, and reads its task's.
//  3. When all partitions have results, the task runs again. It joins those results, and lists their files in a few manifests.
//  4. That is the task's result, and its partitions are dropped. So a job's Kind sees one task and one result, however large the table.

// MostPartitions bounds those of one task, and so the entry that makes them. A lane starts no further split while it has this many.
const MostPartitions = 1024

// PartitionsFor is Task.MostPartitions for partitions of about so many rows each.
func PartitionsFor(rows, each int64) int {
	if rows <= each {
		return 0
	}
	return int(min(MostPartitions, (rows+each-1)/each))
}

// addPartitions is step 2. It takes the draft's own task.
func addPartitions(p *plan.Draft, task *catalog.Task, partitions []catalog.Partition) {
	task.Partitions = len(partitions)
	for i, partition := range partitions {
		own := &catalog.Task{Job: task.Job, Number: task.Number, Partition: i + 1, Lane: task.Lane, Near: partition.Near}
		if task.Dedupe != nil {
			own.Dedupe = &catalog.DedupeTask{Table: task.Dedupe.Table, Range: partition.Range}
		} else {
			own.Compact = &catalog.CompactTask{Table: task.Compact.Table, Range: partition.Range}
		}
		p.Tasks.Put(state.KeyOf(own), own)
	}
}

func waitsForPartitions(p *plan.Draft, task *catalog.Task) bool {
	for number := task.Partitions; number > 0; number-- {
		if p.Tasks.Get(state.PartitionKey(task.Job, task.Number, number)).Result == nil {
			return true
		}
	}
	return false
}

// dropPartitions is step 4. The job's summary keeps what they have added to it.
func dropPartitions(p *plan.Draft, task *catalog.Task) {
	if task.Partitions == 0 {
		return
	}
	job := p.Jobs.Edit(task.Job)
	for partition := range p.PartitionsOf(task) {
		summarise(&job.JobSummary, partition)
		p.Tasks.Delete(state.KeyOf(partition))
	}
}

// splits counts, by lane, the partitions that tasks have made or are about to.
type splits [catalog.ScrubLane + 1]int

func (s *splits) note(task *catalog.Task) {
	switch {
	case task.Result != nil:
	case task.Partitions > 0:
		s[task.Lane] += task.Partitions
	case task.Fence != 0:
		s[task.Lane] += task.MostPartitions
	}
}

func (s *splits) allow(task *catalog.Task) bool {
	return task.MostPartitions == 0 || task.Partitions > 0 || s[task.Lane] < MostPartitions
}
