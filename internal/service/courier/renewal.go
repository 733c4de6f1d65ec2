package courier

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
)

// A baseline needs every copy in the log again. A renewal repeats the agent's last reports from memory, in a new epoch.
// The member gets no request for that, and its work goes on.

// All members' renewals together are this slow, so that live events do not queue behind them.
const renewedPerSecond, renewedAtOnce = 5000, 100

// reportedCopies has the last report of each copy that exists. The zero value has none.
type reportedCopies struct {
	// mu is locked until a report is posted, so that those of one copy stay in order and in their epoch.
	mu sync.Mutex
	// Keys and reports are kept encoded, to save memory.
	last map[string][]byte
}

// report logs one of the agent's.
func (s *session) report(r *event.Report) {
	s.reported.mu.Lock()
	defer s.reported.mu.Unlock()
	if s.reported.last == nil {
		s.reported.last = map[string][]byte{}
	}
	switch key := r.GetRef().Key().String(); {
	case r.GetObserved().Live():
		// The outbox ends the session if it cannot be encoded.
		s.reported.last[key], _ = proto.Marshal(&event.Report{Ref: r.GetRef(), Observed: r.GetObserved()})
	case r.GetObserved() != nil:
		delete(s.reported.last, key)
	}
	s.postReport(r)
}

func (s *session) postReport(r *event.Report) {
	r.Cluster, r.Epoch = s.member.name, s.epoch.Load()
	s.outbox.post(r.Event())
}

// takes reports whether a work is for this session. A request to a brake must be of the present epoch.
func (s *session) takes(w *event.Work) bool {
	s.reported.mu.Lock() // A renewal may have logged its start, and not yet know its epoch.
	defer s.reported.mu.Unlock()
	first, present := s.firstEpoch.Load(), s.epoch.Load()
	if w.ForBrake() {
		first = present
	}
	return first <= w.GetEpoch() && w.GetEpoch() <= present
}

// renew is for a session whose resync has ended.
func (s *session) renew() error {
	s.usage.logAgain()
	free, err := s.member.slots.take(s.ctx)
	if err != nil {
		return err
	}
	defer free()
	// The wait for a slot may have been long, and a courier that has lost its member must not report on it.
	if err := s.checkStanding(); err != nil {
		return err
	}
	keys, err := s.beginRenewal()
	if err != nil {
		return err
	}
	for some := range slices.Chunk(keys, renewedAtOnce) {
		if err := cmp.Or(s.member.renewals.WaitN(s.ctx, len(some)), s.checkStanding()); err != nil {
			return err
		}
		s.repeatReports(some)
		s.Flush()
	}
	s.outbox.post((&event.Resync{
		Type: event.Resync_TYPE_END, Cluster: s.member.name, Epoch: s.epoch.Load(),
		Error: transport.DescribeUnread(s.status.Load().Unread),
	}).Event())
	return nil
}

// beginRenewal begins the epoch, and returns the keys of the copies at that moment.
func (s *session) beginRenewal() ([]string, error) {
	s.reported.mu.Lock()
	defer s.reported.mu.Unlock()
	s.Flush() // A report of the last epoch would be ignored after this one's start.
	epoch, err := s.logBeginning(&event.Resync{Type: event.Resync_TYPE_BEGIN, Renewal: true})
	if err != nil {
		return nil, err
	}
	s.epoch.Store(epoch)
	return slices.Collect(maps.Keys(s.reported.last)), nil
}

// repeatReports passes over a copy that has gone meanwhile.
func (s *session) repeatReports(keys []string) {
	s.reported.mu.Lock()
	defer s.reported.mu.Unlock()
	for _, key := range keys {
		if encoded, exists := s.reported.last[key]; exists {
			r := &event.Report{}
			_ = proto.Unmarshal(encoded, r) // It was encoded here.
			s.postReport(r)
		}
	}
}
