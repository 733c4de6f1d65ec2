package query

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/swell-io/swell/internal/query/replay"
)

func TestUsersTakeTurnsToReplay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &Budget{maxReplayed: 1, turn: semaphore.NewWeighted(1)}
		queues := map[string]Queue{"busy": NewQueue(), "other": NewQueue()}
		var order []string
		var all sync.WaitGroup
		for _, user := range []string{"busy", "busy", "busy", "other"} {
			all.Go(func() {
				done, err := b.admitReplay(WithQueue(t.Context(), queues[user]), &replay.Log{}, 0)
				if err != nil {
					t.Error(err)
					return
				}
				order = append(order, user)
				time.Sleep(time.Second)
				done()
			})
			synctest.Wait()
		}
		all.Wait()
		if got := fmt.Sprint(order); got != "[busy other busy busy]" {
			t.Errorf("the order is %s", got)
		}
	})
}
