//go:build mutants

package mutants

// erasureMutants each take one step out of an erasure. The story must then find a marked value, or a receipt that never says done.
func erasureMutants() (all []mutant) {
	const stages, tasks = "coordinator/plan/erasure/", "node/worker/"
	for _, step := range [][4]string{
		{"history", stages + "erasure.go", `open(p, e, "history", historyTasks(p)...)`, `open(p, e, "history")`},
		{"originals", stages + "erasure.go", "dropOriginals(p, e, result)", ""},
		{"archived originals", tasks + "originals.go", "erase.Unlist(e.work, result, archive.History, gone)", ""},
		{"quarantine", "ingest/erase/erase.go", "e.Empty(quarantine.Erased)", ""},
		{"dead letters", tasks + "originals.go", "return words.PointTo(event, search.IsShared)", "return false"},
		{"the replay", stages + "tables.go", "len(e.Found) == 0", "true"},
		{"runs", stages + "tables.go", `open(p, e, "runs", tasks...)`, `open(p, e, "runs", tasks[:0]...)`},
		{"views", stages + "tables.go", "views := p.Model().SubjectViews()", "views := p.Model().SubjectViews()[:0]"},
		{"old versions", "jobs/erase/documents.go", "{c.eraseVersions, ", "{"},
		{"search entries", "jobs/erase/documents.go", " c.forgetEntries,", ""},
		{"keys of documents", "jobs/erase/documents.go", ", c.forgetKeys}", "}"},
		{"the audit log", "jobs/erase/history.go", "if changed {\n\t\t\trow[detail]", "if false {\n\t\t\trow[detail]"},
		{"replicas", stages + "replicas.go", "e.Replicas = append(e.Replicas, c.Name)", ""},
		{"the store's files", "storage/store/embedded/purge.go", `return "", s.purge(ctx, collections)`, `return "", nil`},
		{"the Raft log", "node/purge.go", ", n.raft.Purge())", ")"},
		{"the journal", stages + "purge.go", "p.Cluster.PurgedAt = p.Revision + 1", ""},
		{"the list", "ingest/convert/erased.go", "if !b.judge.Takes(b.fields) {", "if true {"},
	} {
		all = append(all, mutant{
			"an erasure leaves out " + step[0], step[1], step[2], step[3], "./tests/erasure -run CameByEveryWayIn", "is still in|--- FAIL: TestAPersonWho",
		})
	}
	return all
}
