// Package hubauth lets a server of Swell's leave authentication and authorization to the hub, and lets a command show
// such a server the credentials of a kubeconfig.
//
// A bearer token is checked by a TokenReview, and a right by a SubjectAccessReview. A client certificate is checked
// against the authority that the hub publishes for that purpose. Every answer of the hub is reused for Freshness, so a
// right that was taken away lasts at most that long. Errors are not reused.
package hubauth

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/singleflight"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
)

// Freshness is how long an answer of the hub is reused.
const Freshness = 10 * time.Second

// ErrRejected marks credentials that name no user. Any other error says that the hub could not be asked.
var ErrRejected = errors.New("the hub does not accept the credentials")

// A User is whom the hub takes a caller for.
type User = authenticationv1.UserInfo

// A Hub asks the hub's API server. It is safe for concurrent use.
type Hub struct {
	rest *rest.RESTClient

	tokens      *cache[authenticationv1.TokenReviewStatus]
	rights      *cache[bool]
	authorities *cache[*x509.CertPool]
}

// New returns a Hub whose requests have a rate limit of their own, so that no number of callers can flood the hub.
func New(config *rest.Config) (*Hub, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS, config.Burst, config.UserAgent = 200, 400, "swell-console"
	client, err := rest.UnversionedRESTClientFor(config)
	return &Hub{
		rest: client, tokens: newCache[authenticationv1.TokenReviewStatus](), rights: newCache[bool](),
		authorities: newCache[*x509.CertPool](),
	}, err
}

// Token returns the user that a bearer token stands for.
func (h *Hub) Token(ctx context.Context, token string) (User, error) {
	status, err := h.tokens.get(ctx, token, func(ctx context.Context) (authenticationv1.TokenReviewStatus, error) {
		review := authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
		err := post(ctx, h, "/apis/authentication.k8s.io/v1/tokenreviews", &review)
		return review.Status, err
	})
	if err == nil && (!status.Authenticated || status.User.Username == "system:anonymous") {
		err = fmt.Errorf("%w: the token is unknown, or has expired", ErrRejected)
	}
	return status.User, err
}

// Allows reports whether the hub would let a user do something.
func (h *Hub) Allows(ctx context.Context, user User, what authorizationv1.ResourceAttributes) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &what, User: user.Username, UID: user.UID, Groups: user.Groups,
		Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	question, err := json.Marshal(spec)
	if err != nil {
		return false, err
	}
	return h.rights.get(ctx, string(question), func(ctx context.Context) (bool, error) {
		review := authorizationv1.SubjectAccessReview{Spec: spec}
		err := post(ctx, h, "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)
		return review.Status.Allowed, err
	})
}

// post creates a review, and fills its status in. The hub stores no review.
func post[R any](ctx context.Context, h *Hub, path string, review *R) error {
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	result := h.rest.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body).Do(ctx)
	if err := result.Error(); err != nil {
		return fmt.Errorf("the console cannot ask the hub: %w", err)
	}
	body, _ = result.Raw() // It has the same error.
	return json.Unmarshal(body, review)
}

// A cache keeps answers for Freshness, under a hash of the question, and asks only once for callers who come together.
type cache[T any] struct {
	answers *expirable.LRU[string, T]
	asking  singleflight.Group
}

func newCache[T any]() *cache[T] {
	const most = 1 << 15
	return &cache[T]{answers: expirable.NewLRU[string, T](most, nil, Freshness)}
}

func (c *cache[T]) get(ctx context.Context, question string, ask func(context.Context) (T, error)) (T, error) {
	sum := sha256.Sum256([]byte(question))
	key := string(sum[:])
	if answer, known := c.answers.Get(key); known {
		return answer, nil
	}
	answer, err, _ := c.asking.Do(key, func() (any, error) {
		// Others may be waiting for the same answer, so this caller's leaving does not end the request.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		answer, err := ask(ctx)
		if err == nil {
			c.answers.Add(key, answer)
		}
		return answer, err
	})
	return answer.(T), err
}
