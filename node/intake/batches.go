package intake

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/ingest"
)

// A batch's files wait in the lake and in the state, so they are durable, and its marker may come to any node.

func (o Office) stage(ctx context.Context, upload *ingest.Upload) error {
	if len(o.Waiting(upload.Sender)) >= o.Limits.Files {
		return &catalog.Problem{Reason: fmt.Sprintf("%d files wait for their marker, which is the limit (--max-files); send it, or remove some", o.Limits.Files)}
	}
	return o.store(ctx, upload, func(parts []catalog.Part) error {
		_, err := o.do(ctx, plan.Command{Stage: &plan.Stage{Sender: upload.Sender, Part: parts[0]}})
		return err
	})
}

// closeBatch lands the files that a marker or manifest stands for. A *catalog.Problem leaves them waiting.
func (o Office) closeBatch(ctx context.Context, sender, name, local string, isManifest bool) (err error) {
	if err := o.Coordinator.Sync(ctx); err != nil {
		return err
	}
	folder, waiting := path.Dir(name), map[string]catalog.Part{}
	var parts []catalog.Part
	for staged := range o.Coordinator.State().StagedBy(sender) {
		if waiting[staged.Name] = staged.Part; folder == "." || strings.HasPrefix(staged.Name, folder+"/") {
			parts = append(parts, staged.Part)
		}
	}
	if own, found := waiting[strings.TrimSuffix(name, path.Ext(name))]; isManifest {
		parts, err = readManifest(local, name, waiting)
	} else if found {
		parts = []catalog.Part{own}
	}
	if err == nil && len(parts) == 0 {
		err = &catalog.Problem{File: name, Reason: "no files are waiting for it; send the batch's files first, and this one last"}
	}
	if err == nil {
		_, err = o.land(ctx, plan.Land{Parts: parts, By: sender + " (SFTP)", Sender: sender, Staged: true})
	}
	return err
}

// A line is a name, alone or as sha256sum prints it.
var manifestLine = regexp.MustCompile(`^(?:([0-9a-fA-F]{64}) [ *]?)?(.*)$`)

func readManifest(local, name string, waiting map[string]catalog.Part) (parts []catalog.Part, err error) {
	file, err := os.Open(local)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for line := int64(1); lines.Scan(); line++ {
		match := manifestLine.FindStringSubmatch(strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF")))
		if match[2] == "" || match[2][0] == '#' {
			continue
		}
		switch part, found := waiting[path.Join(path.Dir(name), match[2])]; {
		case !found:
			return nil, &catalog.Problem{File: name, Line: line, Reason: fmt.Sprintf("%.200q has not arrived; send it, and then the manifest again", match[2])}
		case match[1] != "" && !strings.EqualFold(match[1], part.SHA256):
			return nil, &catalog.Problem{File: name, Line: line, Reason: part.Name + " has another SHA-256; send it again, and then the manifest"}
		case !slices.ContainsFunc(parts, func(listed catalog.Part) bool { return listed.Name == part.Name }):
			parts = append(parts, part)
		}
	}
	if lines.Err() != nil {
		return nil, &catalog.Problem{File: name, Reason: "this is not a list of file names; give one on each line"}
	}
	return parts, nil
}
