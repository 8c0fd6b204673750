package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ApplicationSetSpec is Argo CD's.
type ApplicationSetSpec struct {
	// generators yield the elements. Each element makes one Application.
	Generators []ApplicationSetGenerator `json:"generators"`
	// template is filled in with each element's parameters.
	Template ApplicationSetTemplate `json:"template"`
	// templatePatch is YAML that is filled in as a whole and merged over each Application. It cannot change the project.
	TemplatePatch *string `json:"templatePatch,omitempty"`
	// goTemplate chooses Go templates over plain {{key}} tags.
	GoTemplate bool `json:"goTemplate,omitempty"`
	// goTemplateOptions are options of Go's text/template, such as missingkey=error.
	GoTemplateOptions []string `json:"goTemplateOptions,omitempty"`
	// applyNestedSelectors changes nothing: the selectors of nested generators always apply.
	ApplyNestedSelectors bool `json:"applyNestedSelectors,omitempty"`

	// syncPolicy says what the set may do to its Applications.
	SyncPolicy *ApplicationSetSyncPolicy `json:"syncPolicy,omitempty"`
	// strategy says in which order the Applications sync and are deleted.
	Strategy *ApplicationSetStrategy `json:"strategy,omitempty"`
	// preservedFields names labels and annotations of an Application that an update leaves as they are.
	PreservedFields *ApplicationPreservedFields `json:"preservedFields,omitempty"`
	// ignoreApplicationDifferences names other fields of an Application that an update leaves as they are.
	IgnoreApplicationDifferences []ApplicationSetResourceIgnoreDifferences `json:"ignoreApplicationDifferences,omitempty"`
}

// ApplicationSetTemplate is an Application whose strings may hold parameters.
type ApplicationSetTemplate struct {
	ApplicationSetTemplateMeta `json:"metadata"`
	Spec                       ApplicationSpec `json:"spec"`
}

// ApplicationSetTemplateMeta is the metadata of a generated Application.
type ApplicationSetTemplateMeta struct {
	Name string `json:"name,omitempty"`
	// namespace changes nothing: Applications live in the namespace of their set.
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// finalizers replace the resources finalizer that an Application gets otherwise.
	Finalizers []string `json:"finalizers,omitempty"`
}

// ApplicationsSyncPolicy says which changes a set makes to its Applications.
// +kubebuilder:validation:Enum=create-only;create-update;create-delete;sync
type ApplicationsSyncPolicy string

// The values of applicationsSync.
const (
	ApplicationsCreateOnly   ApplicationsSyncPolicy = "create-only"
	ApplicationsCreateUpdate ApplicationsSyncPolicy = "create-update"
	ApplicationsCreateDelete ApplicationsSyncPolicy = "create-delete"
	ApplicationsSync         ApplicationsSyncPolicy = "sync"
)

// ApplicationSetSyncPolicy says what a set may do to its Applications.
type ApplicationSetSyncPolicy struct {
	// preserveResourcesOnDeletion leaves what an Application deployed in place when that Application is deleted.
	PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion,omitempty"`
	// applicationsSync defaults to sync, which creates, updates and deletes.
	ApplicationsSync *ApplicationsSyncPolicy `json:"applicationsSync,omitempty"`
}

// ApplicationPreservedFields names keys of labels and annotations.
type ApplicationPreservedFields struct {
	Annotations []string `json:"annotations,omitempty"`
	Labels      []string `json:"labels,omitempty"`
}

// ApplicationSetResourceIgnoreDifferences names fields of generated Applications.
type ApplicationSetResourceIgnoreDifferences struct {
	// name limits the rule to one Application.
	Name string `json:"name,omitempty"`
	// jsonPointers are paths such as /spec/syncPolicy.
	JSONPointers []string `json:"jsonPointers,omitempty"`
	// jqPathExpressions are paths such as .spec.sources[].targetRevision.
	JQPathExpressions []string `json:"jqPathExpressions,omitempty"`
}

// The values of a strategy's type and deletionOrder.
const (
	StrategyAllAtOnce   = "AllAtOnce"
	StrategyRollingSync = "RollingSync"
	DeletionReverse     = "Reverse"
)

// ApplicationSetStrategy says in which order the Applications of a set sync and are deleted.
type ApplicationSetStrategy struct {
	// type is AllAtOnce, the default, or RollingSync.
	Type        string                         `json:"type,omitempty"`
	RollingSync *ApplicationSetRolloutStrategy `json:"rollingSync,omitempty"`
	// deletionOrder is AllAtOnce, the default, or Reverse, which deletes the last step of a RollingSync first.
	DeletionOrder string `json:"deletionOrder,omitempty"`
}

// ApplicationSetRolloutStrategy lists the steps of a RollingSync.
type ApplicationSetRolloutStrategy struct {
	// steps sync in order. One opens when all before it are healthy at the current commit.
	Steps []ApplicationSetRolloutStep `json:"steps,omitempty"`
}

// ApplicationSetRolloutStep is a group of Applications that sync together.
type ApplicationSetRolloutStep struct {
	// matchExpressions select Applications by label. All must match.
	MatchExpressions []ApplicationMatchExpression `json:"matchExpressions,omitempty"`
	// maxUpdate is how many sync at once, as a number or a percentage. It defaults to all.
	MaxUpdate *intstr.IntOrString `json:"maxUpdate,omitempty"`
}

// ApplicationMatchExpression tests one label.
type ApplicationMatchExpression struct {
	Key string `json:"key,omitempty"`
	// operator is In or NotIn.
	Operator string   `json:"operator,omitempty"`
	Values   []string `json:"values,omitempty"`
}

// Argo CD's conditions of an ApplicationSet.
const (
	ConditionErrorOccurred       = "ErrorOccurred"
	ConditionParametersGenerated = "ParametersGenerated"
	ConditionResourcesUpToDate   = "ResourcesUpToDate"
	ConditionRolloutProgressing  = "RolloutProgressing"
)

// The annotations of an ApplicationSet and its Applications.
const (
	// ApplicationSetRefreshAnnotation on an ApplicationSet makes it ask its generators again, and is then removed.
	ApplicationSetRefreshAnnotation = "argocd.argoproj.io/application-set-refresh"
	// GeneratedByAnnotation on an Application is SET/SET-UID/APPLICATION. A person hands one over with a bare SET.
	GeneratedByAnnotation = "hawser.dev/generated-by"
	// SuccessorAnnotation marks an Application that was generated while others were due for deletion, and so may be
	// one of those under a new name. It is removed once the Application has compared its manifests.
	SuccessorAnnotation = "hawser.dev/successor"
	// RolloutAnnotation on an Application or Sync turns automation on, but only for the target that its value names.
	RolloutAnnotation = "hawser.dev/rollout"
)

// ReasonAwaitingRollout says that a Sync has something new to deploy, which RolloutAnnotation does not permit yet.
const ReasonAwaitingRollout = "AwaitingRollout"

// GeneratorSource is a Source that a Git generator reads.
type GeneratorSource struct {
	Name string `json:"name"`
	// intervalSeconds is how often the generator asks for it to be polled, if it does.
	IntervalSeconds int64 `json:"intervalSeconds,omitempty"`
	// revision is the last commit whose Applications have all started. A prune at a later one waits for it.
	Revision string `json:"revision,omitempty"`
}

// RolloutStatus is where one Application stands in a RollingSync.
type RolloutStatus string

// The states of an Application in a RollingSync, in order.
const (
	RolloutWaiting     RolloutStatus = "Waiting"
	RolloutPending     RolloutStatus = "Pending"
	RolloutProgressing RolloutStatus = "Progressing"
	RolloutHealthy     RolloutStatus = "Healthy"
)

// ApplicationSetApplicationStatus is one Application of a RollingSync.
type ApplicationSetApplicationStatus struct {
	Application string        `json:"application"`
	Status      RolloutStatus `json:"status"`
	// step counts from 1. It is -1 for an Application that no step selects.
	Step               string       `json:"step"`
	Message            string       `json:"message"`
	TargetRevisions    []string     `json:"targetRevisions,omitempty"`
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
}

// HeldApplications is the list of Applications whose deletion waits for approval.
// +structType=atomic
type HeldApplications struct {
	// since is when the list last grew. An approval must not be older.
	Since metav1.Time `json:"since"`
	// spentApproval is the approval that stood when the list last grew. It releases nothing.
	SpentApproval string `json:"spentApproval,omitempty"`
	// applications maps each name to why it is held.
	Applications map[string]HoldReason `json:"applications"`
}

// ApplicationSetStatus has Argo CD's shape, with kstatus conditions.
type ApplicationSetStatus struct {
	CommonStatus `json:",inline"`

	// health is that of the set itself, not of its Applications.
	// +optional
	Health HealthStatus `json:"health,omitzero"`
	// resources lists the set's Applications. A long list is cut, problems first.
	Resources []ResourceStatus `json:"resources,omitempty"`
	// resourcesCount is the length of resources before it was cut.
	// +optional
	ResourcesCount int64 `json:"resourcesCount"`
	// stale names the first Applications that are no longer generated, and that a policy or the deletion guard keeps.
	Stale []string `json:"stale,omitempty"`
	// staleCount is the length of stale before it was cut.
	// +optional
	StaleCount int64 `json:"staleCount"`
	// heldDeletions is present while deletions wait for approval.
	HeldDeletions *HeldApplications `json:"heldDeletions,omitempty"`
	// applicationStatus is the progress of a RollingSync.
	ApplicationStatus []ApplicationSetApplicationStatus `json:"applicationStatus,omitempty"`
	// generatorSources are the Sources that the Git generators read.
	GeneratorSources []GeneratorSource `json:"generatorSources,omitempty"`
}

// ApplicationSet generates Applications from a template.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=hawser,shortName=appset;appsets
// +kubebuilder:printcolumn:name="Applications",type=integer,JSONPath=`.status.resourcesCount`
// +kubebuilder:printcolumn:name="Stale",type=integer,JSONPath=`.status.staleCount`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ApplicationSet struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ApplicationSetSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status ApplicationSetStatus `json:"status,omitzero"`
}

// Common returns the status fields that every kind has.
func (s *ApplicationSet) Common() *CommonStatus { return &s.Status.CommonStatus }

// ApplicationSetList is a list of ApplicationSets.
// +kubebuilder:object:root=true
type ApplicationSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ApplicationSet `json:"items"`
}
