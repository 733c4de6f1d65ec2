package binder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var events = &object.Ref{Version: "v1", Kind: "Event", Resource: "events"}

// raiseEvent creates a Kubernetes Event. Its name is a hash of its content, so a repeat creates no second one.
func (b *Binder) raiseEvent(ctx context.Context, d *event.Decision) {
	subject, notice := d.GetSubject(), d.GetNotice()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", subject.GetUid(), notice.GetReason(), notice.GetMessage()))
	namespace := cmp.Or(subject.GetRef().GetNamespace(), metav1.NamespaceDefault)
	ref := events.At(namespace, fmt.Sprintf("swell.%x", sum[:12]))

	now := metav1.Now()
	e := corev1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: ref.APIVersion(), Kind: ref.GetKind()},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.GetNamespace(), Name: ref.GetName()},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: subject.GetRef().APIVersion(), Kind: subject.GetRef().GetKind(),
			Namespace: subject.GetRef().GetNamespace(), Name: subject.GetRef().GetName(),
			UID: types.UID(subject.GetUid()),
		},
		Type: corev1.EventTypeNormal, Reason: notice.GetReason(), Message: notice.GetMessage(),
		Source: corev1.EventSource{Component: "swell"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if notice.GetWarning() {
		e.Type = corev1.EventTypeWarning
	}
	body, err := json.Marshal(e)
	if err == nil {
		_, err = b.hub.Get(ctx, ref)
		if errors.Is(err, kube.ErrAbsent) && b.log.Writable() {
			_, err = b.hub.Create(ctx, ref, body)
		}
	}
	if err != nil && !isTransient(err) && ctx.Err() == nil {
		slog.Warn("an Event could not be raised", "object", d.Key(), "reason", notice.GetReason(), "error", err)
	}
}
