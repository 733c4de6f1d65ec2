package eventlog

import (
	"errors"
	"testing"

	"github.com/swell-io/swell/internal/model/event"
)

func TestAMembersReplyGoesOnlyToAnInbox(t *testing.T) {
	l := newLog(t)
	served := make(chan string, 2)
	must(t, l.AnswerMember(t.Context(), "east", func(r *event.PodRequest, respond func(*event.PodReply)) {
		served <- r.GetReader()
		respond(event.FailedReply("no such reader"))
	}))
	stored := l.eventSubject(change(deployments.At("shop", "web"), nil))
	must(t, l.conn.PublishRequest(l.memberSubject("east"), stored, nil))

	_, err := l.AskMember(t.Context(), "east", &event.PodRequest{Reader: "asked"})
	if err == nil || err.Error() != "no such reader" {
		t.Errorf("got %v, want the reply's error", err)
	}
	if first := <-served; first != "asked" {
		t.Error("a request was answered whose reply the log would have stored")
	}
	for _, other := range []string{"west", "*", "east.x"} {
		if _, err := l.AskMember(t.Context(), other, &event.PodRequest{}); !errors.Is(err, ErrNoCourier) {
			t.Errorf("asking %q gives %v", other, err)
		}
	}
}
