package query

import (
	"testing"
	"time"

	"github.com/swell-io/swell/internal/model/event"
)

func TestARestoreIsShownForADay(t *testing.T) {
	noticed := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	restored, doubted := &event.History{Restored: noticed.Unix()}, &event.History{Time: noticed.Unix()}
	if r := recentRestore(restored, noticed.Add(23*time.Hour)); r == nil || !r.Noticed.Equal(noticed) {
		t.Errorf("after 23 hours: %+v", r)
	}
	if r := recentRestore(restored, noticed.Add(25*time.Hour)); r != nil {
		t.Errorf("after 25 hours: %+v", r)
	}
	if r := recentRestore(doubted, noticed); r != nil {
		t.Errorf("without proof: %+v", r)
	}
}
