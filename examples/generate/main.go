// Command generate writes a made-up book of motor and home policies, as CSV files that fit examples/model.
//
// The same options always give the same files. With -days it also writes folders of daily changes, to load after the book.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

type options struct {
	model                 string
	policies, years, days int
	seed                  uint64
}

func main() {
	var o options
	flag.IntVar(&o.policies, "policies", 2000, "how many policies")
	flag.IntVar(&o.years, "years", 1, "how many years of bills, claims and events each has")
	flag.IntVar(&o.days, "days", 0, "how many days of changes to write, to FOLDER-day-1 and so on")
	flag.Uint64Var(&o.seed, "seed", 1, "the same seed gives the same files")
	flag.StringVar(&o.model, "model", "examples/model/tables", "the tables, which give each file its header")
	flag.Parse()
	if flag.NArg() != 1 || o.policies < 1 || o.years < 1 {
		fmt.Fprintln(os.Stderr, "usage: generate [-policies N] [-years N] [-days N] [-seed N] [-model PATH] FOLDER")
		os.Exit(2)
	}
	if err := generate(o, filepath.Clean(flag.Arg(0))); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate(o options, folder string) error {
	b, err := newBook(o.model, o.seed)
	if err != nil {
		return err
	}
	b.staff = 10 + o.policies/400
	err = b.write(folder, func() {
		b.reference()
		for range o.policies {
			b.policy()
		}
		for ago := o.years - 1; ago >= 0; ago-- {
			b.year(ago)
		}
	})
	for day := 1; day <= o.days && err == nil; day++ {
		err = b.write(fmt.Sprint(folder, "-day-", day), func() { b.day(today.AddDate(0, 0, day)) })
	}
	return err
}
