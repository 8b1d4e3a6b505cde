// Package upgrade tests today's code against the last release: on a data folder that the release wrote, and beside its running nodes.
package upgrade

// Released is the commit of the last release.
const Released = "5233968"
