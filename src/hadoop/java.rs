//! Java's rules for trimming text and parsing numbers.

use super::{Error, Result, class};

/// The zero of each run of decimal digits that Java 17 knows in a single `char`.
const ZEROS: [u32; 36] = [
    0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xde6,
    0xe50, 0xed0, 0xf20, 0x1040, 0x1090, 0x17e0, 0x1810, 0x1946, 0x19d0, 0x1a80, 0x1a90, 0x1b50,
    0x1bb0, 0x1c40, 0x1c50, 0xa620, 0xa8d0, 0xa900, 0xa9d0, 0xa9f0, 0xaa50, 0xabf0, 0xff10,
];

/// `String.trim`: removes spaces and ASCII control characters, and no other white space.
pub(crate) const fn trim(mut text: &str) -> &str {
    while let [0..=b' ', ..] = text.as_bytes() {
        text = text.split_at(1).1;
    }
    while let [rest @ .., 0..=b' '] = text.as_bytes() {
        text = text.split_at(rest.len()).0;
    }
    text
}

/// `Character.digit`, which takes the digits of every script.
pub(crate) fn digit(c: char, radix: u32) -> Option<u32> {
    let code = u32::from(c);
    let value = match c {
        '\0'..='\x7f' => return c.to_digit(radix),
        'Ａ'..='Ｚ' => code - u32::from('Ａ') + 10,
        'ａ'..='ｚ' => code - u32::from('ａ') + 10,
        _ => ZEROS.iter().find_map(|zero| code.checked_sub(*zero).filter(|value| *value < 10))?,
    };
    (value < radix).then_some(value)
}

/// `Integer.parseInt` or `Long.parseLong`.
pub(crate) fn parse_integer<T: TryFrom<i128>>(text: &str, radix: u32) -> Result<T> {
    let (negative, digits) = split_sign(text);
    digits
        .chars()
        .try_fold(0_u64, |sum, c| {
            sum.checked_mul(radix.into())?.checked_add(digit(c, radix)?.into())
        })
        .filter(|_| !digits.is_empty())
        .map(i128::from)
        .and_then(|size| T::try_from(if negative { -size } else { size }).ok())
        .ok_or_else(|| not_a_number(text, radix))
}

/// `Float.parseFloat`.
pub(crate) fn parse_float(text: &str) -> Result<f32> {
    let text = trim(text);
    let (negative, unsigned) = split_sign(text);
    let number = unsigned.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(unsigned);
    let mantissa = number.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.'));
    let size = match number.as_bytes() {
        _ if text.is_empty() => return Err(Error::new(class::NUMBER_FORMAT, "empty String")),
        _ if mantissa.filter(|byte| *byte == b'.').count() > 1 => {
            return Err(Error::new(class::NUMBER_FORMAT, "multiple points"));
        }
        _ if unsigned == "NaN" => Some(f32::NAN),
        _ if unsigned == "Infinity" => Some(f32::INFINITY),
        [b'0', b'x' | b'X', ..] => parse_hex_float(&number[2..]),
        [b'0'..=b'9' | b'.', ..] => number.parse().ok(),
        _ => None,
    };
    size.map(|size| if negative { -size } else { size }).ok_or_else(|| not_a_number(text, 10))
}

/// Reads what follows the `0x` of `0x1.8p3`.
fn parse_hex_float(text: &str) -> Option<f32> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_integer = split_sign(exponent).1.bytes().all(|byte| byte.is_ascii_digit());
    let mut exponent = exponent.parse::<f64>().ok().filter(|_| is_integer)?;
    exponent -= 4.0 * fraction.len() as f64;
    let mut bits = 0_u64;
    for c in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(c.to_digit(16)?);
        if bits < 1 << 48 {
            bits = bits << 4 | digit;
        } else {
            // Digits past an f64's precision matter only for breaking a tie.
            bits |= u64::from(digit != 0);
            exponent += 4.0;
        }
    }
    let scale = 2_f64.powi(exponent.clamp(-500.0, 500.0) as i32);
    (whole.len() + fraction.len() > 0).then_some((bits as f64 * scale) as f32)
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn not_a_number(text: &str, radix: u32) -> Error {
    let radix = if radix == 10 { String::new() } else { format!(" under radix {radix}") };
    Error::new(class::NUMBER_FORMAT, format!("For input string: \"{text}\"{radix}"))
}
