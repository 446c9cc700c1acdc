//! A group's mixed instances policy. An update replaces the whole of it, so it is kept in the
//! shape in which the AWS CLI takes it back.

use serde::{Deserialize, Serialize};

use super::{ImageId, Text, TypeName};

/// All but the launch template, which is the group's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MixedPolicy {
    pub overrides: Vec<TypeOverride>,
    pub distribution: Distribution,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TypeOverride {
    pub instance_type: TypeName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weighted_capacity: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch_template_specification: Option<TemplateVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_id: Option<ImageId>,
}

impl TypeOverride {
    pub fn plain(name: &TypeName) -> Self {
        Self {
            instance_type: name.clone(),
            ..Self::default()
        }
    }
}

/// AWS reports both the id and the name of a template, and refuses to be given both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TemplateVersion {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch_template_id: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch_template_name: Option<Text>,
    pub version: Text,
}

impl TemplateVersion {
    pub fn new(id: Option<&str>, name: Option<&str>, version: &str) -> Self {
        Self {
            launch_template_id: id.map(Text::from),
            launch_template_name: name.filter(|_| id.is_none()).map(Text::from),
            version: version.into(),
        }
    }

    pub fn at(&self, version: &str) -> Self {
        Self {
            version: version.into(),
            ..self.clone()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Distribution {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_demand_allocation_strategy: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_demand_base_capacity: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_demand_percentage_above_base_capacity: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spot_allocation_strategy: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spot_instance_pools: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spot_max_price: Option<Text>,
}
