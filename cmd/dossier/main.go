// Command dossier runs a node, and is the client for one. It holds only flags and printing.
//
// Each subcommand is a struct, whose tags declare its flags to kong, and whose Run method gets a *client.Client if it asks for one.
// To add one, add a field to commands.
//
//   - It exits with 1 if the command failed, and with 2 if it was called wrongly.
//   - say and grid replace control characters, so that text from a delivered file cannot steer the terminal.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"dossier/client"
	"dossier/query/sql/duck"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

type commands struct {
	Serve      serveCommand      `cmd:"" help:"Run a node."`
	Init       initCommand       `cmd:"" help:"Read files or a PostgreSQL database, and print a model for them."`
	Check      checkCommand      `cmd:"" help:"Check a model, without a node."`
	Apply      applyCommand      `cmd:"" help:"Show what a model changes, apply it, and wait."`
	Load       loadCommand       `cmd:"" help:"Send files or folders as one delivery, and wait until it is served."`
	Console    consoleCommand    `cmd:"" help:"Print a link that signs a browser in to the console. It works for 15 minutes."`
	Get        getCommand        `cmd:"" help:"Print one document."`
	Export     exportCommand     `cmd:"" help:"Print all documents of one name, one a line."`
	Find       findCommand       `cmd:"" help:"Print the documents whose fields start with some text, one a line."`
	Versions   versionsCommand   `cmd:"" help:"Show when a document changed, and by which deliveries."`
	SQL        sqlCommand        `cmd:"" name:"sql" help:"Run one SELECT."`
	Views      viewsCommand      `cmd:"" help:"Show how fresh the views are, or refresh one."`
	Checks     checksCommand     `cmd:"" help:"Run the model's checks; exit 1 if one fails."`
	Lineage    lineageCommand    `cmd:"" help:"Show where columns come from, and where they go."`
	Dictionary dictionaryCommand `cmd:"" help:"Describe the tables, views and documents."`
	Status     statusCommand     `cmd:"" help:"Show what is healthy and what needs a person."`
	Deliveries deliveriesCommand `cmd:"" help:"Show what arrived, and decide on what is held."`
	Sources    sourcesCommand    `cmd:"" help:"Show how current the databases and streams are; pause, resume and backfill."`
	Replicas   replicasCommand   `cmd:"" help:"Show how current the copies in other systems are; pause, resume and resync."`
	Alerts     alertsCommand     `cmd:"" help:"Try the alert channels."`
	Jobs       jobsCommand       `cmd:"" help:"Show what ran, and why it failed."`
	Rebuild    rebuildCommand    `cmd:"" help:"Build all documents of one name again."`
	Verify     verifyCommand     `cmd:"" help:"Compare what is served with a fresh build; exit 1 on a difference."`
	Scrub      scrubCommand      `cmd:"" help:"Read every stored file, and repair what can be derived again; exit 1 if anything stays damaged."`
	Token      tokenCommand      `cmd:"" help:"Create, list and revoke API tokens."`
	Subject    subjectCommand    `cmd:"" help:"Show all that is held about a person, erase them, or keep them from being erased."`
	Expire     expireCommand     `cmd:"" help:"Remove now what the model's retain and due say has had its time."`
	Purge      purgeCommand      `cmd:"" help:"Remove all that is left of a table or a document that has left the model."`
	Cluster    clusterCommand    `cmd:"" help:"Add, list, drain and remove nodes."`
	Doctor     doctorCommand     `cmd:"" help:"${doctorHelp}"`
	Backup     backupCommand     `cmd:"" help:"Save the cluster's state and keys in a file."`
	Restore    restoreCommand    `cmd:"" help:"Bring back a cluster whose nodes are all lost, with every delivery that it acknowledged."`
	Move       moveCommand       `cmd:"" help:"Move a stopped node's embedded lake and store to HDFS and HBase, with old versions."`
	Version    versionCommand    `cmd:"" help:"Print this program's version."`
}

// longHelp has the help texts that do not fit on the line of their struct tag, which cannot be split.
var longHelp = kong.Vars{
	"preprocessDirHelp": "Folder of the commands that a model may name in format.preprocess. Default: none is allowed.",
	"pgHelp":            "Address for PostgreSQL's protocol. Any but loopback gets TLS. Default: none.",
	"originsHelp":       "Sites whose pages may call the API, such as https://crm.example.com, with commas.",
	"certHelp":          "The site's PEM certificate chain, read again when it changes. Default: the built-in CA's.",
	"memoryHelp":        "Memory that the node keeps to. The default is 1 GiB for each core and one more, within half of the machine's.",
	"doctorHelp": "Check HDFS, HBase, clocks, certificates and disks, and say how to mend them. " +
		"With a node's settings, it checks from here and needs no node.",
}

// usageError is a mistake in how a command was called.
type usageError struct{ error }

func connect() (*client.Client, error) {
	return client.Connect(os.Getenv("DOSSIER_ADDR"), os.Getenv("DOSSIER_TOKEN"), os.Getenv("DOSSIER_CA"))
}

func main() {
	duck.ServeIfChild()
	os.Exit(run(os.Args[1:]))
}

func run(arguments []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	parser := kong.Must(&commands{}, append(serveOptions(), longHelp,
		kong.Name("dossier"), kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Description("Dossier turns normalised tables into one JSON document for each policy, and keeps it current.\n\n"+
			"Commands find a node that you run by themselves. For any other, set DOSSIER_ADDR and DOSSIER_TOKEN, and DOSSIER_CA to its ca.pem."),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.BindToProvider(connect),
		kong.TypeMapper(reflect.TypeFor[time.Time](), kong.MapperFunc(decodeTime)),
	)...)
	kongplete.Complete(parser) // when a shell asks, this answers and exits
	command, err := parser.Parse(arguments)
	if err != nil {
		err = usageError{err}
	} else {
		err = command.Run()
	}
	if err == nil {
		return 0
	}
	if errors.As(err, new(usageError)) {
		fmt.Fprintf(os.Stderr, "dossier: %s\nSee `dossier --help`.\n", printable(err.Error()))
		return exitUsage
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted; what the node has already accepted goes on")
	}
	fmt.Fprintln(os.Stderr, "dossier:", printable(err.Error()))
	return exitFailed
}

// decodeTime takes no bare date, since that may mean the day's start or its end, and in any zone.
func decodeTime(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("time", &text); err != nil {
		return err
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return fmt.Errorf("give a date with a time and a zone, such as 2026-01-31T23:59:59Z for the end of that day in UTC, and not %q", text)
	}
	target.Set(reflect.ValueOf(at))
	return nil
}
