package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

// read takes room for a body as a store behind WaitingForRoom does.
func read(ctx context.Context, bytes int) error {
	for {
		if err := Admit(ctx, bytes); !gotRoomAfter(ctx, err) {
			return err
		}
	}
}

func mustRead(t *testing.T, b *Budget, bytes int) *Claim {
	t.Helper()
	ctx, claim := b.Claim(t.Context())
	if err := Admit(ctx, bytes); err != nil {
		t.Fatal(err)
	}
	return claim
}

func TestLargeReadsWaitAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(64*mib, time.Minute)
		mustRead(t, b, 16*mib)
		overdrawn := mustRead(t, b, 100*mib)

		ctx, _ := b.Claim(t.Context())
		if err := read(ctx, 2*mib); !errors.As(err, new(*NoRoomError)) || !strings.Contains(err.Error(), "--memory") {
			t.Fatalf("a third large read got %v", err)
		}
		done := make(chan error)
		go func() { done <- read(ctx, 100*mib) }()
		synctest.Wait()
		mustRead(t, b, mib)
		overdrawn.Release()
		if err := <-done; err != nil {
			t.Fatal(err)
		}
	})
}

func TestAnAnswerThatFitsThePoolLetsTheNextReadOverdraw(t *testing.T) {
	b := NewBudget(64*mib, 0)
	mustRead(t, b, 40*mib).RetainAnswer(40 * mib)
	mustRead(t, b, 40*mib).RetainAnswer(40 * mib)
	ctx, _ := b.Claim(t.Context())
	if err := read(ctx, 40*mib); err == nil {
		t.Fatal("answers that nobody takes pile up")
	}
	mustRead(t, b, FreeBytes)
}

func TestClaimsThatGrowNeverWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(16*mib, time.Hour)
		var requests sync.WaitGroup
		for seed := range uint64(200) {
			requests.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				ctx, claim := b.Claim(t.Context())
				defer claim.Release()
				for range 10 {
					if err := read(ctx, random.IntN(1<<random.IntN(24))); err != nil {
						t.Errorf("seed %d: %v", seed, err)
					}
					b.mu.Lock()
					if b.used > b.size {
						t.Errorf("seed %d: %d bytes of %d are used", seed, b.used, b.size)
					}
					b.mu.Unlock()
					time.Sleep(time.Duration(random.IntN(1000))) // on the test's own clock, to mix the order
					claim.Retain(random.IntN(2*claim.Read() + 1))
				}
			})
		}
		requests.Wait()
		if b.used != 0 || b.overdrawn != nil || len(b.waiters) > 0 {
			t.Errorf("%d bytes and %d waiters are left", b.used, len(b.waiters))
		}
	})
}
