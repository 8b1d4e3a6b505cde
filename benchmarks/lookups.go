package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/model"
)

const (
	connections   = 32
	roundDuration = 4 * time.Second
	rounds        = 5
)

// serveBare answers every request with the same bytes, through buffers of a node's size.
func serveBare(size int) {
	body := bytes.Repeat([]byte("x"), size)
	server := &fasthttp.Server{WriteBufferSize: 32 << 10, Handler: func(c *fasthttp.RequestCtx) {
		c.SetContentType("application/json")
		c.Response.SetBodyRaw(body)
	}}
	check(server.ListenAndServe(flag.Arg(0)))
}

type document struct {
	key  string
	size int
}

// documents lists the policies in a random order, and the thousand that are nearest to 10 KB.
func (l *loaded) documents() (all, tenKB []document) {
	lines, exported := io.Pipe()
	go func() {
		_, err := l.Export(ctx, "policy", time.Time{}, exported)
		exported.CloseWithError(err)
	}()
	scanner := bufio.NewScanner(lines)
	for scanner.Scan() {
		var d struct {
			Key string `json:"policy_number"`
		}
		check(json.Unmarshal(scanner.Bytes(), &d))
		all = append(all, document{d.Key, len(scanner.Bytes())})
	}
	check(scanner.Err())
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	distance := func(d document) int { return max(d.size-10_000, 10_000-d.size) }
	tenKB = slices.SortedFunc(slices.Values(all), func(a, b document) int { return cmp.Compare(distance(a), distance(b)) })
	return all, tenKB[:min(1000, len(all))]
}

func meanSize(documents []document) (size int) {
	for _, d := range documents {
		size += d.size
	}
	return size / len(documents)
}

// wrk asks for the documents in turn.
func (r *run) wrk(address, token string, documents []document, duration time.Duration) (rate float64, p99 time.Duration) {
	var keys strings.Builder
	for _, d := range documents {
		keys.WriteString(d.key + "\n")
	}
	list := filepath.Join(r.folder, "keys")
	check(os.WriteFile(list, []byte(keys.String()), 0o600))
	text := output(command("wrk", "-t1", fmt.Sprint("-c", connections), fmt.Sprintf("-d%.0fs", duration.Seconds()), "--timeout", "30s",
		"-s", "benchmarks/lookups.lua", "-H", "Authorization: Bearer "+token, address, "--", list))
	var failures, micros int64
	must(fmt.Sscan(string(text[bytes.LastIndex(text, []byte("result"))+len("result"):]), &rate, &micros, &failures))
	expect(failures == 0, "%d lookups failed", failures)
	return rate, time.Duration(micros) * time.Microsecond
}

// inTurn gives the median of each measure, taken one after the other in several rounds.
func inTurn(measures ...func() float64) []float64 {
	taken := make([][]float64, len(measures))
	for range rounds {
		for i, measure := range measures {
			taken[i] = append(taken[i], measure())
		}
	}
	medians := make([]float64, len(measures))
	for i := range taken {
		medians[i] = median(taken[i])
	}
	return medians
}

func (r *run) rateOf(address, token string, documents []document) func() float64 {
	return func() float64 {
		rate, _ := r.wrk(address, token, documents, roundDuration)
		return rate
	}
}

func (r *run) lookups() {
	l := r.load(r.policies)
	defer l.close()
	all, tenKB := l.documents()
	reader := must(l.CreateToken(ctx, client.NewToken{Role: model.Reader})).Secret
	compare := func(which string, documents []document, whole, masked target) {
		address := freeAddress()
		bare := command(must(os.Executable()), "-bare", fmt.Sprint(meanSize(documents)), address)
		check(bare.Start())
		defer func() { _, _ = bare.Process.Kill(), bare.Wait() }()
		await("the bare server answers", func() bool { return answers("http://" + address) })
		rates := inTurn(r.rateOf("http://"+address, reader, documents), r.rateOf(l.Address, l.Token, documents), r.rateOf(l.Address, reader, documents))
		which = fmt.Sprintf(" of %s, %.1f KB each, over bare fasthttp", which, float64(meanSize(documents))/1000)
		r.rates("Lookups"+which, rates[1], rates[0], whole)
		r.rates("Masked lookups"+which, rates[2], rates[0], masked)
	}
	compare("1,000 policies", tenKB, atLeast(0.5), atLeast(1.0/3))
	compare("all policies", all, target{}, target{})
}
