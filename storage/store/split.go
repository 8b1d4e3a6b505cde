package store

import "slices"

// Regions are split ahead up to this many. Beyond that HBase's own splits keep up, since the writes are spread already.
const mostRegions = 256

// SplitKeys chooses the keys for Store.Split from an even sample of a collection's keys, given its size and that of a region.
func SplitKeys(sample []string, bytes, regionBytes int64) (keys []string) {
	slices.Sort(sample)
	regions := int(min(mostRegions, int64(len(sample)), (bytes+regionBytes-1)/regionBytes))
	for i := 1; i < regions; i++ {
		keys = append(keys, sample[i*len(sample)/regions])
	}
	return slices.Compact(keys)
}
