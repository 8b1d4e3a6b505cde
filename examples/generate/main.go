// Command generate writes a made-up book of motor and home policies, as CSV files that fit examples/model.
package main

import (
	"flag"
	"fmt"
	"os"
)

func main() {
	policies := flag.Int("policies", 2000, "how many policies")
	seed := flag.Uint64("seed", 1, "the same seed gives the same files")
	modelPath := flag.String("model", "examples/model", "the model, which gives each file its header")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: generate [-policies N] [-seed N] [-model PATH] FOLDER")
		os.Exit(2)
	}
	if err := generate(*modelPath, flag.Arg(0), *policies, *seed); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate(modelPath, folder string, policies int, seed uint64) error {
	b, err := newBook(modelPath, folder, seed)
	if err != nil {
		return err
	}
	b.staff = 10 + policies/400
	b.reference()
	for range policies {
		b.policy()
	}
	return b.close()
}
