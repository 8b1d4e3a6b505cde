package main

import (
	"fmt"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"dossier/catalog"
)

// defaultMemory leaves half of the machine, or of its control group, to the page cache and to other programs.
func defaultMemory() int64 {
	available, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, limit)
	}
	return max(catalog.LeastMemory, min(int64(available/2), int64(1+runtime.GOMAXPROCS(0))<<30))
}

// workers is --workers, or else one for each core, as far as the memory goes.
func (s *settings) workers() int {
	if s.Workers != nil {
		return *s.Workers
	}
	return max(1, min(runtime.GOMAXPROCS(0), int(s.Memory/catalog.SlotMemory)))
}

func (s *settings) checkMemory() error {
	if s.Memory < catalog.LeastMemory {
		return fmt.Errorf("--memory must be at least %s", size(catalog.LeastMemory))
	}
	if most := int64(s.Memory / catalog.SlotMemory); int64(s.workers()) > most {
		return fmt.Errorf("--memory %s is enough for %d workers, at %s each; raise it, or lower --workers", s.Memory, most, size(catalog.SlotMemory))
	}
	return nil
}

// heapLimit is --memory less what lies outside Go's heap: the embedded store, the program itself, and an eighth as a margin.
func (s *settings) heapLimit(sizes catalog.Sizes) int64 {
	const programBytes = 96 << 20
	return int64(s.Memory-s.Memory/8) - 2*sizes.StoreBytes - programBytes
}
