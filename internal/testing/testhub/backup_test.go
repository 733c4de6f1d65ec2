package testhub

import (
	"strconv"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestRestoreGoesBackToTheBackup(t *testing.T) {
	hub := Start(t, WithGC())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	configMaps := hub.coreResource("configmaps").Namespace("default")
	create := func(name string) (revision int) {
		t.Helper()
		o := &unstructured.Unstructured{}
		o.SetName(name)
		o, err := configMaps.Create(t.Context(), o, metav1.CreateOptions{})
		must(err)
		revision, err = strconv.Atoi(o.GetResourceVersion())
		must(err)
		return revision
	}
	create("kept")
	backup, err := hub.Backup()
	must(err)
	last := 0
	for i := range 50 {
		last = create("lost-" + strconv.Itoa(i))
	}

	began := time.Now()
	must(hub.Restore(backup))
	t.Log("the restore took", time.Since(began))
	if _, err := configMaps.Get(t.Context(), "lost-0", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("an object made after the backup: %v", err)
	}
	_, err = configMaps.Get(t.Context(), "kept", metav1.GetOptions{})
	must(err)
	if revision := create("new"); revision >= last {
		t.Errorf("the revision is %d, and was %d before the restore", revision, last)
	}
	must(hub.awaitCollection(hub.clients[0]))
}
