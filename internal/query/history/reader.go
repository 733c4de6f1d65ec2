package history

import (
	"context"
	"errors"
	"slices"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A Log is where a Reader finds what the index points to.
type Log interface {
	Event(ctx context.Context, position uint64) (event.Entry, error)
	Decision(ctx context.Context, sequence uint64) (event.Order, error)
	DecisionsAbout(context.Context, object.Key) ([]event.Order, error)
}

// A Reader reads the past of one object, as of the position of its explanation.
type Reader struct {
	log    Log
	index  *inspect.Client
	about  *inspect.Explanation
	key    object.Key
	events map[uint64]event.Entry
}

// NewReader returns a reader about the object that was explained.
func NewReader(log Log, index *inspect.Client, about *inspect.Explanation) *Reader {
	return &Reader{log, index, about, about.Object.Key(), map[uint64]event.Entry{}}
}

// event returns one without a body where the log was trimmed.
func (r *Reader) event(ctx context.Context, position uint64) (event.Entry, error) {
	if e, ok := r.events[position]; ok {
		return e, nil
	}
	e, err := r.log.Event(ctx, position)
	if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
		return e, err
	}
	r.events[position] = e
	return e, nil
}

// The search for one event among an object's others goes in steps of lookBack, and gives up after some.
const (
	lookBack      = 64
	lookBackSteps = 8
)

// last returns the newest event up to a position that is about one of some objects and that pick
// accepts. Its Event is nil if there is none.
func (r *Reader) last(
	ctx context.Context, objects []inspect.Name, until uint64, pick func(event.Entry) bool,
) (event.Entry, error) {
	for range lookBackSteps {
		positions, err := r.index.Positions(ctx, r.key, objects, until, lookBack)
		if err != nil {
			return event.Entry{}, err
		}
		for _, position := range slices.Backward(positions) {
			if e, err := r.event(ctx, position); err != nil || e.Event == nil || pick(e) {
				return e, err
			}
		}
		if len(positions) < lookBack {
			break
		}
		until = positions[0] - 1
	}
	return event.Entry{}, nil
}

// describe looks up what an event changed. Of is the object in whose history it was found.
func (r *Reader) describe(ctx context.Context, e event.Entry, of inspect.Name) (Entry, error) {
	if e.GetChange() == nil {
		return r.describeAfter(e, nil, of), nil
	}
	before, err := r.lastChange(ctx, e.Ref().Key(), e.Position-1)
	return r.describeAfter(e, before, of), err
}

// describeAfter is OfEvent, but knows why a marker or a catalog is in an object's history.
func (r *Reader) describeAfter(e event.Entry, before *event.Change, of inspect.Name) Entry {
	entry := OfEvent(e, before)
	switch kind := e.Ref().GroupKind(); {
	case e.GetCatalog() != nil:
		entry.Object, entry.Summary = of, "was forgotten, as its kind is no longer watched"
	case e.GetMarker() == nil:
	case kind == of.Key().Kind:
		entry.Object, entry.Summary = of, "was missing from a list: it was deleted unseen"
	default:
		entry.Summary += ", and lacked one that bore on " + of.String()
	}
	return entry
}

func (r *Reader) lastChange(ctx context.Context, key object.Key, until uint64) (*event.Change, error) {
	e, err := r.last(ctx, []inspect.Name{inspect.NameOf(key)}, until, func(e event.Entry) bool {
		return e.GetChange() != nil && e.Ref().Key() == key
	})
	return e.GetChange(), err
}
