package intake

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/ingest"
	"dossier/model"
)

// A batch's files wait in the lake and in the state, so they are durable, and its marker may come to any node.

func (b SFTPBackend) stage(ctx context.Context, upload *ingest.Upload) error {
	if len(b.Waiting(upload.Sender)) >= b.Limits.Files {
		reason := fmt.Sprintf("%d files wait for their marker, which is the limit (--max-files); send it, or remove some", b.Limits.Files)
		return &catalog.Problem{Reason: reason}
	}
	return b.store(ctx, upload, func(parts []catalog.Part) error {
		_, err := b.do(ctx, plan.Command{Stage: &plan.Stage{Sender: upload.Sender, Part: parts[0]}})
		return err
	})
}

// closeBatch lands the files that a marker or manifest stands for. A *catalog.Problem leaves them waiting.
func (b SFTPBackend) closeBatch(ctx context.Context, sender, name, local string, isManifest bool) (err error) {
	if err := b.Coordinator.Sync(ctx); err != nil {
		return err
	}
	s, waiting := b.Coordinator.State(), map[string]catalog.Part{}
	for staged := range s.StagedBy(sender) {
		waiting[staged.Name] = staged.Part
	}
	var parts []catalog.Part
	if isManifest {
		parts, err = readManifest(local, name, waiting)
	} else {
		parts, err = filesOfMarker(s.Model(), sender, name, waiting)
	}
	if err == nil && len(parts) == 0 {
		err = &catalog.Problem{File: name, Reason: "no files are waiting for it; send the batch's files first, and this one last"}
	}
	if err == nil {
		_, err = b.land(ctx, plan.Land{Parts: parts, By: catalog.BySFTP(sender), Sender: sender, Staged: true})
	}
	return err
}

const notWaiting = "%.200q has not arrived, or was delivered already; see the outbox, or send it and then this file again"

var hasExtension = regexp.MustCompile(`\.[a-zA-Z][a-zA-Z0-9]*$`)

// filesOfMarker gives the file that a marker is named after, or else those in its folder and in the tables' folders there.
func filesOfMarker(m *model.Model, sender, marker string, waiting map[string]catalog.Part) (parts []catalog.Part, err error) {
	named := strings.TrimSuffix(marker, path.Ext(marker))
	if part, found := waiting[named]; found {
		return []catalog.Part{part}, nil
	}
	if _, err := m.Route(sender, tableByFolder(m, sender, named), named); (err == nil && hasExtension.MatchString(named)) || model.MayHoldFiles(named) {
		return nil, &catalog.Problem{File: marker, Reason: fmt.Sprintf(notWaiting, named)}
	}
	for _, name := range slices.Sorted(maps.Keys(waiting)) {
		if folder := path.Dir(name); folder == path.Dir(marker) || (path.Dir(folder) == path.Dir(marker) && m.Table(path.Base(folder)) != nil) {
			parts = append(parts, waiting[name])
		}
	}
	return parts, nil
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
			return nil, &catalog.Problem{File: name, Line: line, Reason: fmt.Sprintf(notWaiting, match[2])}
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
