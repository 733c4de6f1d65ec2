apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: deletion-protection.swell.io
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {resourcetemplate.karmada.io/deletion-protected: Always}
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [DELETE], resources: ["*"]}
  validations:
    - expression: "false"
      reason: Forbidden
      message: >-
        This resource is protected from deletion by its label resourcetemplate.karmada.io/deletion-protected.
        Remove that label first.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: deletion-protection.swell.io
spec:
  policyName: deletion-protection.swell.io
  validationActions: [Deny]
