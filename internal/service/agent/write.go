package agent

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// A write gets one draft into the member. Mostly that is one server-side apply. In a case of doubt a dry run comes
// first, and tells which fields Swell will own and with which values. Where the member refuses, the write goes on in
// another way:
//
//	The member's answer                              What follows
//	a node port or a cluster IP is not free          the member allocates its own
//	its schema lacks a field                         the field is left out, if it has the hub's default
//	an immutable field differs                       what the member's admission has added to it is kept
//	an apply cannot express the object               the whole object is created or updated instead
//	the merge with another's edit is invalid         an update of the whole object mends that, and the apply follows
//	that whole object is invalid                     the member's additions that are nearest to the fault give way
type write struct {
	*task
	// have is the object in the member, as the last step left it; nil if there is none.
	have  *copies.Object
	draft *copies.Draft

	method method
	merge  copies.Merge
	// probed says that the member's admission has been asked, and invalid is the refusal that led to mending.
	probed  bool
	invalid error
}

type method int

const (
	applying method = iota
	puttingWhole
	mending
)

// mostSteps bounds a write. A Service needs one for each node port that is taken.
const mostSteps = 64

// run leaves the written copy in have.
func (w *write) run(ctx context.Context) error {
	step := w.step
	if w.foresee() {
		step = w.applyAtOnce
	}
	for range mostSteps {
		done, err := step(ctx)
		step = w.step
		if err != nil {
			err = w.remedy(ctx, err)
		}
		if done || err != nil {
			return err
		}
	}
	return fmt.Errorf("it is still not accepted after %d changes", mostSteps)
}

// foresee reports whether the draft can do without a dry run. A resync lists the version that the member prefers, so a
// copy in another needs the hash that only a dry run gives.
func (w *write) foresee() bool {
	kind, _ := w.discovery.served().Find(w.ref.GroupKind())
	doubted := w.member.doubts.has(w.ref.GroupKind(), w.have == nil)
	return kind.Collection.GetVersion() == w.ref.GetVersion() && !doubted && w.draft.Foresee(w.have)
}

var errMarksLost = errors.New(
	"the member accepted it and did not keep Swell's marks: an admission webhook takes them off")

// applyAtOnce is the first step of a draft that was foreseen. If the member changes a value, the mark is amended.
func (w *write) applyAtOnce(ctx context.Context) (done bool, err error) {
	answer, err := w.send(ctx, false)
	if err != nil {
		return false, err
	}
	w.have = w.member.read(w.ref, answer)
	if !w.have.Listed() {
		return false, errMarksLost
	}
	if w.draft.Arrived(w.have) {
		return true, nil
	}
	w.member.doubts.note(w.ref.GroupKind(), false, false)
	if err := w.hub.Confirm(ctx, w.decision); err != nil {
		return false, err
	}
	answer, err = w.amend(ctx, w.draft.Amend(answer))
	if errors.Is(err, kube.ErrAbsent) {
		return false, errChanged
	} else if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
		return false, nil // The next step writes the mark too.
	} else if err != nil {
		return false, fmt.Errorf("cannot mark it in the member: %w", err)
	}
	w.have = w.member.read(w.ref, answer)
	return w.have.Listed() && !w.have.Observe(w.member.autoscaling(w.ref.Key())).GetDrifted(), nil
}

// amend sends a patch of the mark. It waits for a busy member, since the other way to mend the mark is a second apply.
func (w *write) amend(ctx context.Context, patch []byte) (answer []byte, err error) {
	const tries = 5
	retry := backoff.New(100*time.Millisecond, 2*time.Second)
	for range tries {
		answer, err = w.member.PatchJSON(ctx, w.ref, patch)
		if !apierrors.IsTooManyRequests(err) && !apierrors.IsInternalError(err) && !apierrors.IsServerTimeout(err) {
			break
		}
		retry.Wait(ctx)
	}
	return answer, err
}

func (w *write) step(ctx context.Context) (done bool, err error) {
	answer, err := w.send(ctx, true)
	if err != nil {
		return false, err
	}
	if w.method == applying {
		w.member.doubts.note(w.ref.GroupKind(), w.have == nil, w.draft.Unchanged(answer))
	}
	if w.method == applying && w.have != nil {
		if patch := w.draft.TakeOver(w.have, answer); patch != nil {
			return false, w.patchManagers(ctx, patch)
		}
	}
	w.draft.Learn(answer)
	if answer, err = w.send(ctx, false); err != nil {
		return false, err
	}
	w.have = w.member.read(w.ref, answer)
	switch {
	case w.method == mending:
		w.method = applying
		return false, nil
	case !w.have.Listed():
		return false, errMarksLost
	case !w.draft.Foresaw(answer):
		return false, nil
	}
	if patch := w.have.ForgetOverwrite(); patch != nil {
		err = w.patchManagers(ctx, patch)
	}
	return err == nil, err
}

func (w *write) send(ctx context.Context, dryRun bool) ([]byte, error) {
	body, err := w.body()
	if err == nil {
		err = w.hub.Confirm(ctx, w.decision)
	}
	if err != nil {
		return nil, err
	}
	options := kube.ApplyOptions{DryRun: dryRun}
	if w.have != nil {
		options.UID, options.ResourceVersion = w.have.UID, w.have.ResourceVersion
	}
	request := w.member.Put
	if w.method == applying {
		request = w.member.Apply
	}
	answer, err := request(ctx, w.ref, body, options)
	if w.have != nil && errors.Is(err, kube.ErrAbsent) {
		return nil, errChanged
	}
	return answer, w.explain(err)
}

func (w *write) body() ([]byte, error) {
	body, err := w.draft.Body()
	if w.method == mending {
		body, err = w.draft.BodyWithMarksOf(w.have)
	}
	if err != nil || w.method == applying || w.have == nil {
		return body, err
	}
	return w.merge.Over(w.have, w.draft, body)
}

func (w *write) patchManagers(ctx context.Context, patch []byte) error {
	if err := w.hub.Confirm(ctx, w.decision); err != nil {
		return err
	}
	written, err := w.member.Patch(ctx, w.ref, w.have.ResourceVersion, patch)
	if err != nil {
		return fmt.Errorf("cannot take its fields over in the member: %w", err)
	}
	w.have, err = w.have.Patched(patch, written.ResourceVersion)
	return err
}

// These errors of the API server have no code or cause of their own.
var (
	unknownField    = regexp.MustCompile(`(?m)(?:^\s*|: )(\..*?): field not declared in schema`)
	itemKey         = regexp.MustCompile(`\[.*?]`)
	repeatedKey     = regexp.MustCompile(`failed to create typed patch object(?s:.*)duplicate entries for key`)
	healthPortTaken = regexp.MustCompile(`failed to allocate requested HealthCheck NodePort`)
)

// remedy returns nil if it has changed the write, so that the member may accept it now.
func (w *write) remedy(ctx context.Context, refusal error) error {
	if _, answered := errors.AsType[*apierrors.StatusError](refusal); !answered {
		return refusal
	}
	invalid := invalidFields(refusal)
	if unknown := unknownFields(refusal); unknown != nil {
		return w.dropDefaults(ctx, unknown, refusal)
	}
	if w.draft.LetMemberAllocate(invalid) {
		return nil
	}
	if w.method == applying && repeatedKey.MatchString(refusal.Error()) {
		w.method = puttingWhole
		w.draft.WriteWhole()
		if w.have != nil {
			w.merge.Claim(w.probe(ctx))
		}
		return nil
	}
	if w.have == nil || invalid == nil {
		return refusal
	}
	if changed := w.keepAdmitted(ctx, refusal); changed {
		return nil
	}
	if w.method == applying && w.invalid == nil {
		w.method, w.invalid = mending, refusal
		return nil
	}
	if w.method != applying && w.merge.GiveWay(invalid) {
		return nil
	}
	if w.method == mending {
		return w.invalid
	}
	return refusal
}

// invalidFields returns the fields that a refusal blames. One by an admission policy blames none.
func invalidFields(refusal error) (fields []string) {
	if healthPortTaken.MatchString(refusal.Error()) {
		return []string{"spec.healthCheckNodePort"}
	}
	answer, ok := errors.AsType[*apierrors.StatusError](refusal)
	if !ok || !apierrors.IsInvalid(refusal) || answer.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range answer.ErrStatus.Details.Causes {
		if cause.Field != "" {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

func unknownFields(refusal error) (fields []string) {
	for _, match := range unknownField.FindAllStringSubmatch(refusal.Error(), -1) {
		fields = append(fields, itemKey.ReplaceAllString(strings.TrimSpace(match[1]), ""))
	}
	return fields
}

func (w *write) dropDefaults(ctx context.Context, unknown []string, refusal error) error {
	schema, err := w.hub.Schema(ctx, w.decision)
	if err != nil {
		return err
	}
	if changed := w.draft.DropDefaults(unknown, schema); !changed {
		return refusal
	}
	return nil
}

// keepAdmitted reports whether it has changed the draft.
func (w *write) keepAdmitted(ctx context.Context, refusal error) bool {
	if w.probed || !immutableField.MatchString(refusal.Error()) {
		return false
	}
	w.probed = true
	return w.draft.KeepAdmitted(w.have, w.probe(ctx))
}

// probe returns what the member would make of the draft as a new object; nil if it will not say, as when a quota is
// used up.
func (w *write) probe(ctx context.Context) []byte {
	body, err := w.draft.Probe()
	if err != nil {
		return nil
	}
	answer, err := w.member.Put(ctx, w.ref, body, kube.ApplyOptions{DryRun: true})
	if err != nil {
		return nil
	}
	return answer
}
