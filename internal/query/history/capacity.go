package history

import (
	"fmt"
	"strings"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/model/event"
)

func describeCapacity(c *event.Capacity) string { return "has " + capacity.NewRoom(c).String() }

func describeReservation(r *event.Reservation) string {
	var parts []string
	for _, t := range r.GetAdded() {
		parts = append(parts, fmt.Sprintf("%d in %s, which has room for %d", t.GetReplicas(), t.GetCluster(), t.GetRoom()))
	}
	switch {
	case len(r.GetReleased()) > 0:
		return "gives back its reserved room in " + strings.Join(r.GetReleased(), ", ")
	case r.GetRelease():
		return "gives up its reservation"
	case parts == nil:
		return "asks for " + strings.Join(r.GetNewClusters(), ", ") + ", for its workloadAffinity"
	}
	return "asks for room for replicas: " + strings.Join(parts, "; ")
}
