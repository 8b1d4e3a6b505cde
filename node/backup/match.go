package backup

import (
	"context"
	"path"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/storage/lake"
)

const remedy = "; stop all nodes, and either put the later one back or run `dossier restore`, which goes by the lake and needs no file"

// checkMatch finds a data folder or a lake that was put back from a copy. Going on would sweep away what only the other has.
func (j *Journal) checkMatch(ctx context.Context, s *state.State) error {
	files, err := listJournal(ctx, j.Lake)
	if err != nil || len(files) == 0 || files[len(files)-1].epoch != s.Cluster.Epoch {
		return err
	}
	last := files[len(files)-1]
	// Deliveries are compared too, because each start adds revisions, so an old copy would catch up on those after enough restarts.
	if last.revision > s.Revision || last.delivery > s.Cluster.Delivery {
		return coordinator.MismatchError("the data folder is older than the lake" + remedy)
	}
	// The files that the state has gained since the journal's end must all be in the lake.
	later, folders := map[string]bool{}, map[string]bool{}
	for name, file := range s.Files() {
		if fence, _ := catalog.FenceOf(name); fence > last.fence && !file.Packed {
			later[name], folders[path.Dir(name)] = true, true
		}
	}
	for folder := range folders {
		if err := j.Lake.List(ctx, folder, func(e lake.Entry) { delete(later, e.Name) }); err != nil {
			return err
		}
	}
	if len(later) > 0 {
		return coordinator.MismatchError("the lake is older than the data folder" + remedy)
	}
	return nil
}
