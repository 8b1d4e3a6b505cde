package main

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/tests/hadoop"
)

// spark has Spark make the first build of a large book, and then has a node build it too and compare each document.
func (r *run) spark() {
	servers := must(hadoop.Open(hadoop.Options{}))
	defer servers.Close()
	spark := must(servers.StartLargeSpark(r.python))
	storage := []string{"--lake", servers.Lake("spark")}
	l := r.load(10*r.policies, slices.Concat(storage, []string{"--spark", spark.Address, "--spark-from-rows", "1"})...)
	defer l.close()
	onSpark, peak := l.fullBuild(catalog.RebuildJob, model.SparkEngine), l.peakMemory()

	l.stop()
	l.flags = storage
	l.start()
	l.command("verify")
	r.times("A full build at ten times the size, on Spark over on a node", onSpark, l.fullBuild(catalog.VerifyJob, model.NodeEngine), target{})
	r.sizes("The node's peak memory beside Spark, over 4 GiB", peak, 4<<30, atMost(1))
}

// fullBuild is the time of the latest such job for the policies, which must have run on that engine at its first try.
func (l *loaded) fullBuild(kind catalog.JobKind, engine model.Engine) time.Duration {
	jobs := must(l.Jobs(ctx, 500))
	job := jobs[slices.IndexFunc(jobs, func(j client.Job) bool { return j.Kind == kind && j.Subject == "policy" })]
	expect(job.Engine == engine && job.Retries == 0, "job %d ran on %s, with %d retries: %s", job.ID, job.Engine, job.Retries, job.LastRetry)
	return job.EndedAt.Sub(job.OpenedAt)
}
