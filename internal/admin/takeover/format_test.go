package takeover

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
)

func TestOnlyANewerRecordAsksForAnUpgrade(t *testing.T) {
	for label, want := range map[string]struct{ refused, upgrade bool }{
		"1": {}, "2": {true, true}, "0": {true, false}, "true": {true, false}, "": {true, false},
	} {
		labels := map[string]string{api.TakeoverLabel: label}
		_, err := parse(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
		upgrade := err != nil && strings.Contains(err.Error(), "upgrade Swell")
		if (err != nil) != want.refused || upgrade != want.upgrade {
			t.Errorf("format %q: got %v, want %+v", label, err, want)
		}
	}
}
