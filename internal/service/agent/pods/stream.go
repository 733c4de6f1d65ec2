package pods

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
)

const (
	// longestLine is how many bytes of a line are kept.
	longestLine = 32 << 10
	// stall is how long a node may send nothing of a log that is not followed.
	stall = 30 * time.Second
)

var errStalled = fmt.Errorf("its node has sent nothing for %v", stall)

// firstQuery asks for the part of a container's log that the user has asked for.
func (r *reader) firstQuery(p pod) kube.LogQuery {
	q := kube.LogQuery{
		Container: p.container, SinceSeconds: r.options.GetSinceSeconds(), Previous: r.options.GetPrevious(),
		Follow: r.options.GetFollow(),
	}
	if r.options != nil {
		q.Tail = r.options.Tail
	}
	return q
}

// stream adds a container's lines to the page, but for the first ones up to a time. It returns the time of the last
// that it has added or, without any, that time.
func (r *reader) stream(ctx context.Context, p pod, q kube.LogQuery, after time.Time) (last time.Time, err error) {
	release, err := r.server.streams.take(p.key.Namespace)
	if err != nil {
		return after, err
	}
	defer release()
	if err := r.server.requests.Wait(ctx); err != nil {
		return after, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(errStalled) })
	defer watchdog.Stop()
	if q.Follow {
		watchdog.Stop() // A quiet container sends nothing, and some servers then hold back their headers too.
	}
	body, err := r.server.member.Client.PodLog(ctx, podCollection.At(p.key.Namespace, p.key.Name), q)
	if err != nil {
		return after, cmp.Or(context.Cause(ctx), explain("get pods/log", err))
	}
	defer body.Close()

	last = after
	for lines := bufio.NewReaderSize(body, longestLine+len(time.RFC3339Nano)+1); ; {
		at, text, cut, err := readLine(lines)
		if errors.Is(err, io.EOF) {
			return last, nil
		} else if err != nil {
			return last, fmt.Errorf("its log broke off: %w", cmp.Or(context.Cause(ctx), err))
		}
		watchdog.Stop() // The wait for a slow user is not the node's.
		// Lines are skipped only at the start, since those of stdout and stderr are not quite in order.
		if after.IsZero() || at.IsZero() || at.After(after) {
			after = time.Time{}
			r.addLine(ctx, p, at, text, cut)
		}
		if at.After(last) {
			last = at
		}
		if !q.Follow {
			watchdog.Reset(stall)
		}
	}
}

func (r *reader) addLine(ctx context.Context, p pod, at time.Time, text string, cut int) {
	line := &event.LogLine{Pod: p.key.Name, Container: p.container, Text: text}
	if !at.IsZero() {
		line.Time = at.UnixNano()
	}
	r.page.add(ctx, line)
	if cut > 0 {
		r.remark(ctx, p, event.LogLine_TYPE_NOTE,
			fmt.Sprintf("a line was longer than %d KiB, and lost its last %d bytes", longestLine>>10, cut))
	}
}

// readLine returns the next line without its timestamp and its end, and how many bytes it has cut off.
// A line that lacks a timestamp, as a kubelet's own complaint does, has the zero time.
func readLine(r *bufio.Reader) (at time.Time, text string, cut int, err error) {
	raw, more, err := r.ReadLine()
	if err != nil {
		return at, "", 0, err
	}
	stamp, rest, _ := bytes.Cut(raw, []byte(" "))
	if t, err := time.Parse(time.RFC3339Nano, string(stamp)); err == nil {
		at, raw = t, rest
	}
	kept := min(len(raw), longestLine)
	text, cut = strings.ToValidUTF8(string(raw[:kept]), "\uFFFD"), len(raw)-kept
	for more {
		raw, more, _ = r.ReadLine() // After an error there is no more, and the next call finds the end.
		cut += len(raw)
	}
	return at, text, cut, nil
}
