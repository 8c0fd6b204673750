package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Conditions of every kind. All but Ready are present only while they are true.
const (
	// ConditionReady is true when the object has done its job at its current generation.
	ConditionReady = "Ready"
	// ConditionReconciling says that Hawser is working, waiting or about to try again.
	ConditionReconciling = "Reconciling"
	// ConditionStalled says that nothing will change until a person acts.
	ConditionStalled = "Stalled"
	// ConditionUnsupported names fields that are accepted but not acted on.
	ConditionUnsupported = "Unsupported"
)

// Conditions of an Application that repeat the Ready condition of each link.
const (
	ConditionSourceReady = "SourceReady"
	ConditionRenderReady = "RenderReady"
	ConditionSyncReady   = "SyncReady"
)

// Conditions of a Sync and its Application, present only while they are true.
const (
	// ConditionDeletionHeld lists deletions that wait for approval.
	ConditionDeletionHeld = "DeletionHeld"
	// ConditionRolledBack says that an older recipe stands in for what Git says.
	ConditionRolledBack = "RolledBack"
	// ConditionFieldConflict names another writer that keeps undoing a repair.
	ConditionFieldConflict = "FieldConflict"
)

// ConditionOverridden on an Application says who changed what against Git. It is present only while that holds.
const ConditionOverridden = "Overridden"

// ConditionIgnoredSettingsWarning on the default project and on each Application names the keys of an
// argocd-* ConfigMap or Secret that are ignored because a hawser-* one exists. It is present only while there are any.
const ConditionIgnoredSettingsWarning = "IgnoredSettingsWarning"

// ConditionClusterConnected says whether the destination answers, unless it is the manager's own cluster.
const ConditionClusterConnected = "ClusterConnected"

// Argo CD's condition types, present only while they are true.
const (
	ConditionInvalidSpecError        = "InvalidSpecError"
	ConditionComparisonError         = "ComparisonError"
	ConditionSyncError               = "SyncError"
	ConditionDeletionError           = "DeletionError"
	ConditionSharedResourceWarning   = "SharedResourceWarning"
	ConditionRepeatedResourceWarning = "RepeatedResourceWarning"
	ConditionOrphanedResourceWarning = "OrphanedResourceWarning"
	ConditionExcludedResourceWarning = "ExcludedResourceWarning"
)

// Reasons that any kind may give.
const (
	ReasonSucceeded   = "Succeeded"
	ReasonProgressing = "Progressing"
	// ReasonFailed is an error with no more exact reason. Hawser tries again.
	ReasonFailed          = "Failed"
	ReasonInvalidSpec     = "InvalidSpec"
	ReasonInvalidSettings = "InvalidSettings"
	ReasonNameTaken       = "NameTaken"
	ReasonUnsupported     = "Unsupported"
	ReasonProjectNotFound = "ProjectNotFound"
	// ReasonNotPermitted is a refusal by the project.
	ReasonNotPermitted = "NotPermitted"
)

// CommonStatus is the part of the status that every kind has.
type CommonStatus struct {
	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions hold Ready, Reconciling and Stalled, and any warnings.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
