package hbase

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Purge implements store.Store. Dossier does not ask for a compaction yet, so a person must.
func (s *Store) Purge(_ context.Context, collections []string) error {
	var tables []string
	for _, collection := range collections {
		tables = append(tables, s.table(collection))
	}
	return fmt.Errorf("HBase's files keep the old cells until they are compacted, which Dossier can neither start nor confirm (%w); "+
		"in its shell, run flush and then major_compact on %s",
		errors.ErrUnsupported, strings.Join(tables, ", "))
}
